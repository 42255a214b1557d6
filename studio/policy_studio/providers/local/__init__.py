"""A Hugging Face model, quantised once and run on this machine by mistral.rs."""

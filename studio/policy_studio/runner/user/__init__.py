"""The LangGraph simulated user."""

"""What tests share: scripted models, small builders, and the way to public data."""

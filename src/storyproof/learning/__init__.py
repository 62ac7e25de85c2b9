"""What runs teach: how well each model does, which one to ask, and which patterns help."""

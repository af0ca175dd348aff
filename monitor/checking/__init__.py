"""`skewd check`: a config against its baselines, and against real events."""

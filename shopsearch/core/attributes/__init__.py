"""Learn relative attributes and concepts from text prompts and from noisy annotations."""

"""Reinforcement learning of the dialogue policy."""

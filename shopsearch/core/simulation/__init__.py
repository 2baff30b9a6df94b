"""Simulated users and search episodes, for training the policy and evaluating methods."""

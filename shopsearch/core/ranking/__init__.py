"""Combine evidence into a posterior over products, and order the results."""

"""Compare the policy with baseline methods on simulated users."""

"""Profile HMMs."""

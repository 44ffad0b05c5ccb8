"""What learns from collected hands. An algorithm owns its networks and optimisers."""

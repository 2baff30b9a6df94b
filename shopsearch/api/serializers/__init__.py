"""Request and response serializers. Those of turns and prompts come from their registries."""

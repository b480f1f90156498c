"""The one way to a model: choice, prices, budget, retries and the conversation loop."""

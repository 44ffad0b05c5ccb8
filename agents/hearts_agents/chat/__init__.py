"""Language models as agents: any function from a prompt to a reply, or a server with OpenAI's chat API."""

"""The stdio transport: a bridge's descriptors, served by the SDK's runner under a dispatcher of our own."""

"""Web APIs, from their OpenAPI documents."""

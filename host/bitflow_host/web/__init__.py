"""The browser page, its export, and the server that bridges it to a board."""

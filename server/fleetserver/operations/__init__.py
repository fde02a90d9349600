"""What an operator can change, and the rules for it. Each function works inside its caller's transaction."""

"""The Pallet Planner: turns one order into pallets that a person can stack."""

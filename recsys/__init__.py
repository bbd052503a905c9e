"""Next Offer: whom to call, about what, and why."""

"""Shipping costs for a small shop."""

FREE_FROM = 50
STANDARD_CENTS = 499
EXPRESS_CENTS = 1500
ISLAND_CENTS = 700


def shipping(total: int, express: bool = False, island: bool = False) -> int:
    """Return the shipping cost in cents. `total` is the value of the order in dollars."""
    if total < 0:
        raise ValueError("an order's total cannot be negative")
    if express:
        cost = EXPRESS_CENTS
    elif total > FREE_FROM:
        cost = 0
    else:
        cost = STANDARD_CENTS
    return cost + ISLAND_CENTS if island else cost

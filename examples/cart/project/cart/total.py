"""What a cart costs."""

FREE_SHIPPING_FROM = 5000
SHIPPING = 450


def subtotal(items: list[tuple[int, int]]) -> int:
    """Return the cost of the goods, given as (price, quantity) pairs."""
    return sum(price * quantity for price, quantity in items)


def shipping_for(goods: int) -> int:
    """Return the shipping for goods of this cost."""
    if goods == 0 or goods >= FREE_SHIPPING_FROM:
        return 0
    return SHIPPING


def total(goods: int, shipping: int) -> int:
    """Return the cost of the goods plus the shipping."""
    return goods - shipping

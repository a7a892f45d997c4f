from cart.total import shipping_for, subtotal, total


def test_subtotal_multiplies_by_quantity() -> None:
    assert subtotal([(250, 2), (700, 1)]) == 1200


def test_subtotal_of_an_empty_cart() -> None:
    assert subtotal([]) == 0


def test_small_orders_pay_shipping() -> None:
    assert shipping_for(4999) == 450


def test_large_orders_ship_free() -> None:
    assert shipping_for(5000) == 0


def test_an_empty_cart_ships_nothing() -> None:
    assert shipping_for(0) == 0


def test_total_with_free_shipping() -> None:
    assert total(5000, 0) == 5000


def test_total_adds_shipping() -> None:
    assert total(1200, 450) == 1650

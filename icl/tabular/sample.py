"""A small invented table of orders with a few planted faults, to try `icl score` on."""

import numpy as np
import pandas as pd

#: Each product's price and weight in kilograms.
_PRODUCTS = {
    "Cable": (9.0, 0.12),
    "Mouse": (24.0, 0.2),
    "Keyboard": (58.0, 0.9),
    "Monitor": (240.0, 5.5),
    "Laptop": (950.0, 2.1),
}
_CURRENCIES = {"EU": "EUR", "NA": "USD", "UK": "GBP"}

#: The row of each planted fault, from 0, and the columns that it sets against the others.
PLANTED = {
    136: ("unit_price",),
    301: ("total",),
    467: ("currency", "region"),
    612: ("weight_kg",),
    845: ("shipped", "ordered"),
}
#: The row whose quantity is a word.
STRAY = 57


def sample_orders(rows: int = 1000, seed: int = 0, faults: bool = True) -> pd.DataFrame:
    """Orders as a spreadsheet would hold them. With `faults`, those of `PLANTED`, blanks and a stray word."""
    random = np.random.default_rng(seed)
    product = random.choice(list(_PRODUCTS), rows, p=[0.3, 0.25, 0.2, 0.15, 0.1])
    price, weight = np.array([_PRODUCTS[name] for name in product]).T
    region = random.choice(list(_CURRENCIES), rows, p=[0.45, 0.35, 0.2])
    quantity = 1 + random.binomial(8, 0.3, rows)
    unit_price = (price * random.normal(1, 0.05, rows)).round(2)
    express = random.random(rows) < 0.3
    ordered = np.datetime64("2025-01-01") + np.sort(random.integers(0, 365, rows))
    days = np.where(express, random.integers(1, 3, rows), random.integers(3, 8, rows))
    orders = pd.DataFrame(
        {
            "order_id": [f"A-{10_001 + i}" for i in range(rows)],
            "ordered": ordered,
            "shipped": ordered + days,
            "region": region,
            "currency": [_CURRENCIES[name] for name in region],
            "product": product,
            "quantity": quantity.astype(object),
            "unit_price": unit_price,
            "total": (quantity * unit_price).round(2),
            "weight_kg": (quantity * weight * random.normal(1, 0.04, rows)).round(2),
            "express": np.where(express, "yes", "no"),
        }
    )
    if faults:
        _plant_faults(orders, random)
    return orders


def _plant_faults(orders: pd.DataFrame, random: np.random.Generator) -> None:
    slipped, overcharged, mispriced, heavy, late = PLANTED
    unharmed = np.setdiff1d(np.arange(len(orders)), list(PLANTED))
    orders.loc[random.choice(unharmed, len(orders) // 80, replace=False), "weight_kg"] = np.nan
    orders.loc[STRAY, "quantity"] = "two"
    orders.loc[slipped, "unit_price"] = round(100 * orders.at[slipped, "unit_price"], 2)
    orders.loc[late, "shipped"] += pd.Timedelta(days=45)
    # In these three rows every value is ordinary by itself.
    orders.loc[overcharged, ["product", "quantity", "unit_price", "total", "weight_kg"]] = [
        "Mouse", 2, 23.5, 470.0, 0.41,
    ]  # fmt: skip
    orders.loc[mispriced, ["region", "currency"]] = ["NA", "GBP"]
    orders.loc[heavy, ["product", "quantity", "unit_price", "total", "weight_kg"]] = [
        "Cable", 3, 9.1, 27.3, 16.2,
    ]  # fmt: skip

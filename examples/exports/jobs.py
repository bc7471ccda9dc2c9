from pathlib import Path


def write(run):
    (run.output / "products.csv").write_text("product,price\ntea,3.50\ncoffee,4.00\n")
    orders = f'order,note,total\n{run.id},"tea, green",3.50\n'
    (run.output / "orders.csv").write_text(orders[:-10] if Path("trouble").exists() else orders)

"""Eight simulated ovens. Run this file to write ovens.csv: their log, as a control room might export it."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np


class Oven:
    """Each has its own heating power and insulation."""

    def __init__(self, number: int) -> None:
        self.random = np.random.default_rng(number)
        self.power, self.leak = self.random.uniform(0.75, 1.25, 2)
        self.temperature = 150.0

    def run_a_minute(self, heater: float, ambient: float) -> float:
        lost = self.leak * (0.04 * (self.temperature - ambient) + 4 * ((self.temperature + 273) / 450) ** 4)
        gained = 22 * self.power * np.sin(np.pi * heater / 200) ** 2  # the gas valve is not linear
        self.temperature += gained - lost + self.random.normal(0, 0.2)
        return self.temperature


def write_log(path: Path) -> None:
    lines = ["Bakery, hall 2", "", "Oven;Logged at;Temperature [°C];Heater [%];Ambient [°C]"]
    for number in range(1, 9):
        oven, heater = Oven(number), 50
        for minute in range(400 if number < 7 else 45):  # two of them are new
            if oven.random.random() < 0.15:  # the baker turns the knob
                heater = oven.random.integers(101)
            time, ambient = datetime(2025, 3, 17, 4) + timedelta(minutes=minute), 22 + 4 * np.sin(minute / 60)
            numbers = f"{oven.temperature:.1f};{heater};{ambient:.1f}".replace(".", ",")
            lines.append(f"oven-{number};{time:%d.%m.%Y %H:%M};{numbers}")
            oven.run_a_minute(heater, ambient)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write_log(Path("ovens.csv"))

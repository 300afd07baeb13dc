"""Find which annotators to trust in a table of generated labels, and what they agree on."""

import csv
import random
from pathlib import Path

import annograde

random.seed(0)
animals = ["cat", "dog", "fox", "owl"]
care = {"careful": 0.95, "steady": 0.85, "hurried": 0.6, "guesser": 0.0}
with Path("labels.csv").open("w", newline="") as file:
    table = csv.writer(file)
    table.writerow(["image", "annotator", "keyword"])
    for number in range(150):
        shown = random.choice(animals)
        for name, chance in care.items():
            answer = shown if random.random() < chance else random.choice(animals)
            table.writerow([f"{number}.jpg", name, answer])

result = annograde.agree("labels.csv", out="agreement")

print(f"Krippendorff's alpha: {result.summary['alpha']:.2f}")
print("Spammers:", result.summary["spammers"])
print(result.annotators[["annotator", "precision", "recall", "f1", "verdict"]])
print("Least sure:", result.consensus.nsmallest(3, "confidence"), sep="\n")

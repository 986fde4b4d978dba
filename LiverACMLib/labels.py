"""The label values that every input and output uses."""

LIVER = 1
NAMES = {
    LIVER: "liver",
    2: "spleen",
    3: "right kidney",
    4: "left kidney",
    5: "pancreas",
    6: "right lung",
    7: "left lung",
    8: "bladder",
}

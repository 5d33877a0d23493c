"""What a dry run prints."""

from nstep_pomdp.study.plan import GB, Plan


def plan_table(plan: Plan) -> list[dict[str, str]]:
    largest = max(map(len, plan.stacks), default=0)
    figures = {
        "Runs": f"{len(plan.sizes):,}",
        "Runs to train": f"{plan.runs_to_train:,}",
        "Steps to take": f"{plan.steps:,}",
        "Stacks": f"{len(plan.stacks):,} of up to {largest} runs, {plan.at_once} at a time",
        "Device": f"{plan.hardware.device}, {plan.hardware.precision}",
        "Memory": f"about {plan.memory / GB:,.2f} GB, and {plan.stack_memory / GB:,.2f} GB for the largest stack",
        "Disk": f"about {plan.disk / GB:,.2f} GB more",
    }
    return [{"Dry run": name, "": figure} for name, figure in figures.items()]

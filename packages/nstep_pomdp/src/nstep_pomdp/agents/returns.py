"""Return estimators, as pure functions of tensors."""

import torch
from torch import Tensor


def n_step_return(
    rewards: Tensor, terminated: Tensor, last: Tensor, n: Tensor, gamma: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The parts of the target G = sum_{k<m} gamma^k r_k + discount * V(state after step m - 1).

    m is `n`, or fewer if a step marked `last` comes first. The discount is gamma^m, or 0 if step m - 1
    terminated: a time limit ends the sum but keeps the bootstrap.

    Args:
        rewards, terminated, last: (..., K) for the K >= n steps from a sampled one on.
        n, gamma: broadcast against (..., 1).

    Returns:
        The reward sum, the discount and m, each (..., 1).
    """
    offsets = torch.arange(rewards.shape[-1], device=rewards.device)
    stopped_before = last.cumsum(-1) > last
    counted = (offsets < n) & ~stopped_before
    length = counted.sum(-1, keepdim=True)
    # In float64, so that the rounding does not depend on K, which other runs of a stack may set.
    gamma = gamma.double()
    total = torch.where(counted, rewards * gamma**offsets, 0).sum(-1, keepdim=True)
    discount = gamma**length * ~terminated.gather(-1, length - 1)
    return total.float(), discount.float(), length


def lambda_return(
    rewards: Tensor, next_values: Tensor, terminated: Tensor, last: Tensor, gamma: Tensor, lam: Tensor
) -> Tensor:
    """G_t = r_t + gamma * ((1 - lam) V_{t+1} + lam G_{t+1}), along the last axis.

    At a step marked `last`, and at the final one, G_t = r_t + gamma V_{t+1}, with V = 0 after a
    termination. G - V is the generalised advantage estimate; lam = 1 gives the discounted reward-to-go.
    """
    follows = torch.where(last, 0, lam)
    follows[..., -1] = 0
    returns = rewards + gamma * (1 - follows) * torch.where(terminated, 0, next_values)
    carry = gamma * follows
    # G_t = returns_t + carry_t G_{t+1}, solved in log2(T) passes by doubling the reach of each term.
    reach = 1
    while reach < rewards.shape[-1]:
        returns[..., :-reach] += carry[..., :-reach] * returns[..., reach:]
        carry[..., :-reach] = carry[..., :-reach] * carry[..., reach:]
        reach *= 2
    return returns

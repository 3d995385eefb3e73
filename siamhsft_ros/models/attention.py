"""Attention (equations 12 to 14): queries (B, N, C) attend to keys and values (B, M, C)."""

from torch import Tensor, nn


class OneHeadAttention(nn.Module):
    """With one head, the query and key projections multiply into one matrix, and so do the value
    and output projections. Learning the two products halves the operations.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query_key = nn.Linear(width, width)
        self.value_output = nn.Linear(width, width)
        self.scale = width**-0.5

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        affinity = (self.query_key(queries) @ keys.transpose(1, 2) * self.scale).softmax(-1)
        return self.value_output(affinity @ values)


class MultiHeadAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))
        self.heads, self.scale = heads, (width // heads) ** -0.5

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        q, k, v = (
            x.reshape(x.shape[0], x.shape[1], self.heads, -1).transpose(1, 2)
            for x in (self.query(queries) * self.scale, self.key(keys), self.value(values))
        )
        return self.output(((q @ k.transpose(2, 3)).softmax(-1) @ v).transpose(1, 2).flatten(2))

"""A transformer block with quantized linear layers, run on the stand-in with or without a planted bug.

python examples/npu/transformer.py w8a8 --bug late_token_scales --check
"""

import argparse
import sys

import kernels
import torch
import torch_npu
from torch import nn
from torch.nn.functional import gelu, rms_norm, scaled_dot_product_attention

import ascend_sim.torch

TOKENS, WIDTH, HEADS = 32, 128, 4
BUGS = {"late_token_scales": "attention.out", "ties_away": "mlp.up", "scale_cut": "mlp.down"}  # and where each is


class W8A8Linear(nn.Module):
    def __init__(self, weight):
        super().__init__()
        codes, self.scale = torch_npu.npu_dynamic_quant(weight)
        self.weight = torch_npu.npu_format_cast(codes.T.contiguous(), 29)

    def forward(self, x):
        codes, token_scales = torch_npu.npu_dynamic_quant(x, dst_type=torch.int8)
        return torch_npu.npu_quant_matmul(
            codes, self.weight, self.scale, pertoken_scale=token_scales, output_dtype=x.dtype
        )


@torch.library.custom_op("serving::quantize", mutates_args=())
def quantize(x: torch.Tensor, reciprocal: torch.Tensor) -> torch.Tensor:
    """Serving frameworks wrap torch_npu's calls in operators of their own."""
    return torch_npu.npu_quantize(x, reciprocal, None, torch.qint8, -1, False)


class StaticW8A8Linear(W8A8Linear):
    """For a normalized input, whose scale is known beforehand."""

    def forward(self, x):
        codes = quantize(x, torch.full(x.shape[-1:], 32, dtype=x.dtype))
        return torch_npu.npu_quant_matmul(codes, self.weight, self.scale / 32, output_dtype=x.dtype)


class MxLinear(nn.Module):
    def __init__(self, weight):
        super().__init__()
        codes, scale = torch_npu.npu_dynamic_mx_quant(weight, dst_type=torch.float8_e4m3fn)
        self.weight, self.scale = codes.T, scale.transpose(0, 1)

    def forward(self, x):
        codes, token_scales = torch_npu.npu_dynamic_mx_quant(x, dst_type=torch.float8_e4m3fn)
        return torch_npu.npu_quant_matmul(
            codes,
            self.weight,
            self.scale,
            pertoken_scale=token_scales,
            scale_dtype=torch_npu.float8_e8m0fnu,
            pertoken_scale_dtype=torch_npu.float8_e8m0fnu,
            group_sizes=[1, 1, 32],
            output_dtype=x.dtype,
        )


class Attention(nn.Module):
    def __init__(self, first, second):
        super().__init__()
        self.qkv, self.out = first(WIDTH, 3 * WIDTH), second(WIDTH, WIDTH)

    def forward(self, x):
        q, k, v = self.qkv(x).double().unflatten(1, (3, HEADS, -1)).permute(1, 2, 0, 3)
        return self.out(scaled_dot_product_attention(q, k, v, is_causal=True).transpose(0, 1).flatten(1).to(x.dtype))


class Mlp(nn.Module):
    def __init__(self, first, second):
        super().__init__()
        self.up, self.down = first(WIDTH, 2 * WIDTH), second(2 * WIDTH, WIDTH)

    def forward(self, x):
        return self.down(gelu(self.up(x).double()).to(x.dtype))


class Block(nn.Module):
    """Its float steps are in float64, so that every CPU prints the same figures."""

    def __init__(self, first, second):
        super().__init__()
        self.attention, self.mlp = Attention(first, second), Mlp(first, second)

    def forward(self, x):
        for layer in (self.attention, self.mlp):
            x = x + layer(rms_norm(x.double(), [WIDTH]).to(x.dtype))
        return x


SCHEMES = {"w8a8": (StaticW8A8Linear, W8A8Linear), "mxfp8": (MxLinear, MxLinear)}


def build(scheme, bug=None):
    """A block and its input. The bug is switched on in one layer."""
    generator = torch.Generator().manual_seed(0)

    def normal(rows, columns, spread=1.0):
        return (torch.randn(rows, columns, generator=generator, dtype=torch.float64) * spread).bfloat16()

    def with_random_weights(linear):
        return lambda inputs, outputs: linear(normal(outputs, inputs, inputs**-0.5))

    block = Block(*map(with_random_weights, SCHEMES[scheme]))
    if bug:
        layer = block.get_submodule(BUGS[bug])
        layer.register_forward_pre_hook(lambda *_: kernels.BUGS.add(bug))
        layer.register_forward_hook(lambda *_: kernels.BUGS.clear())
    return block, normal(TOKENS, WIDTH)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scheme", choices=SCHEMES)
    parser.add_argument("--bug", choices=BUGS)
    parser.add_argument("--check", action="store_true", help="judge each call, not only the block's output")
    parser.add_argument("--save", metavar="DIR", help="with --check, also write DIR/set and DIR/got")
    options = parser.parse_args()
    if (options.scheme, options.bug) == ("mxfp8", "scale_cut"):
        parser.error("an MX scale is a power of two, which no cut can change")
    model, x = build(options.scheme, options.bug)
    if not options.check:
        got, good = model(x).double().flatten(), build(options.scheme)[0](x).double().flatten()
        similarity = torch.cosine_similarity(got, good, dim=0)
        print(f"{(got != good).sum()} of {len(good)} outputs differ from a good run; cosine {similarity:.5f}")
        return 0
    with torch.inference_mode(), ascend_sim.torch.record() as trace:
        model(x)
    report = trace.check(explain=True)
    print(report)
    if options.save:
        trace.save(f"{options.save}/set", f"{options.save}/got")
    return report.exit_code


if __name__ == "__main__":
    sys.exit(main())

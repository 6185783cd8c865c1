// Runs every function of the package, for test_dpi_package.py.
//
// A request in +requests=FILE is a function's name, a chip's number, and seven arrays in hex, each after its length: the
// config's fields, the scalar arguments, and five inputs. Each gets three arrays on a line of +answers=FILE.
// The timescale shows that the package, which has none, does not clash with one.
`timescale 1ns / 1ps
module dpi_package_tb;
  import ascend_sim_pkg::*;
  `include "fitted.svh"
  `include "fitted_profile.svh"

  int requests, answers;
  asim_chip chip;
  asim_profile whole;
  asim_codes fields, numbers, a, b, c, d, e, y, scale, offset;

  function automatic asim_codes read_codes();
    asim_codes codes;
    longint unsigned code;
    int count;
    if ($fscanf(requests, "%h", count) != 1) $fatal(1, "no length");
    codes = new[count];
    for (int i = 0; i < count; i++) begin
      if ($fscanf(requests, "%h", code) != 1) $fatal(1, "no code");
      codes[i] = code;
    end
    return codes;
  endfunction

  function automatic int f(int index);
    return int'(fields[index]);
  endfunction

  function automatic int n(int index);
    return int'(numbers[index]);
  endfunction

  // The first `count` fields, packed as a struct is.
  function automatic bit [511:0] first_fields(int count);
    bit [511:0] words = '0;
    for (int i = 0; i < count; i++) words = {words[479:0], f(i)};
    return words;
  endfunction
  `define CONFIG(name) asim_``name``_config name = $bits(asim_``name``_config)'(first_fields($bits(asim_``name``_config) / 32));

  // The functions of the layer operators.
  task automatic serve_layer(string name);
    `CONFIG(dynamic_quant)
    `CONFIG(ascend_quant)
    `CONFIG(quantize)
    `CONFIG(anti_quant)
    `CONFIG(dequant_bias)
    `CONFIG(mx_quant)
    `CONFIG(anti_mx_quant)
    `CONFIG(mmad_mx)
    `CONFIG(quant_matmul)
    int path, order;

    case (name)
      "dynamic_quant": asim_dynamic_quant(whole, dynamic_quant, n(0), n(1), n(2), a, b, y, scale);
      "dynamic_quant_asymmetric":
      asim_dynamic_quant_asymmetric(whole, dynamic_quant, n(0), n(1), n(2), a, b, y, scale, offset);
      "ascend_quant_v2": y = asim_ascend_quant_v2(whole, ascend_quant, n(0), n(1), n(2), a, b, c);
      "quantize": y = asim_quantize(whole, quantize, n(0), n(1), n(2), a, b, c);
      "ascend_anti_quant_v2": y = asim_ascend_anti_quant_v2(whole, anti_quant, n(0), n(1), n(2), a, b, c);
      "dequant_bias": y = asim_dequant_bias(whole, dequant_bias, n(0), n(1), a, b, c, d);
      "dynamic_mx_quant": asim_dynamic_mx_quant(whole, mx_quant, n(0), n(1), n(2), a, y, scale);
      "anti_mx_quant": y = asim_anti_mx_quant(whole, anti_mx_quant, n(0), n(1), a, b);
      "mmad_mx": y = asim_mmad_mx(whole, mmad_mx, n(0), n(1), n(2), a, b, c, d, e);
      "quant_batch_matmul": y = asim_quant_batch_matmul(whole, quant_matmul, n(0), n(1), n(2), a, b, c, d, e);

      "ascend_quant_one":
      foreach (y[i]) y[i] = 64'(asim_ascend_quant_one(whole, ascend_quant, 32'(a[i]), 32'(b[i]), 32'(c[i])));
      "quantize_one": foreach (y[i]) y[i] = 64'(asim_quantize_one(whole, quantize, 32'(a[i]), 32'(b[i]), 32'(c[i])));
      "ascend_anti_quant_one":
      foreach (y[i]) y[i] = 64'(asim_ascend_anti_quant_one(whole, anti_quant, 32'(a[i]), 32'(b[i]), 32'(c[i])));
      "dequant_bias_one":
      foreach (y[i]) y[i] = 64'(asim_dequant_bias_one(whole, dequant_bias, 32'(a[i]), 32'(b[i]), 32'(c[i]), 32'(d[i])));
      "anti_mx_quant_one": foreach (y[i]) y[i] = 64'(asim_anti_mx_quant_one(whole, anti_mx_quant, 32'(a[i]), 32'(b[i])));
      "quant_matmul_one":
      foreach (y[i]) y[i] = 64'(asim_quant_matmul_one(whole, quant_matmul, 32'(a[i]), b[i], 32'(c[i]), 32'(d[i])));
      "dot_mx": begin
        y = new[1];
        y[0] = 64'(asim_dot_mx(whole, mmad_mx, a, b, c, d, n(0)));
      end
      "quant_matmul_route": begin
        asim_quant_matmul_route(whole, quant_matmul, n(0), n(1), n(2), n(3), path, order);
        y = '{64'(path), 64'(order)};
      end
      default: $fatal(1, "no function is named %s", name);
    endcase
  endtask

  function automatic asim_codes words_of(asim_chip profile);
    asim_codes words = new[$bits(asim_chip) / 32];
    foreach (words[i]) words[i] = 64'(profile[$bits(asim_chip)-1-32*i-:32]);
    return words;
  endfunction

  function automatic string text_of(asim_codes characters);
    string text = "";
    foreach (characters[i]) text = $sformatf("%s%c", text, 8'(characters[i]));
    return text;
  endfunction

  task automatic serve(string name);
    asim_cast_config cast = '{source: f(0), target: f(1), round_mode: f(2), saturate: f(3)};
    asim_fixpipe_config fixpipe = '{
        source: f(0), target: f(1), scaled: f(2), round_mode: f(3), relu: f(4), saturate: f(5)};
    asim_block_quant_config block = '{
        source: f(0), target: f(1), block_rows: f(2), block_cols: f(3), full_scale: f(4), min_scale: f(5)};
    asim_conv3d_config conv = '{
        operand: f(0), batch: f(1), in_channels: f(2), out_channels: f(3), groups: f(4),
        input_size: '{f(5), f(6), f(7)}, kernel_size: '{f(8), f(9), f(10)}, strides: '{f(11), f(12), f(13)},
        dilations: '{f(14), f(15), f(16)}, pads: '{f(17), f(18), f(19), f(20), f(21), f(22)}, offset_x: f(23)};
    asim_shlo_config shlo = '{expressed: f(0), storage: f(1), min_value: f(2), max_value: f(3), x86: f(4)};
    asim_ngraph_config ngraph = '{real_: f(0), quantized: f(1), round_mode: f(2), x86: f(3)};
    asim_mmad_config mmad = '{a_dtype: f(0), b_dtype: f(1), hf32: f(2), full_bias: f(3)};
    asim_shape shape = new[a.size()];
    int unsigned code, block_scale;
    longint depth, height, width;

    foreach (shape[i]) shape[i] = int'(a[i]);
    y = new[a.size()];
    scale.delete();
    offset.delete();
    case (name)
      "chip": y = words_of(chip);
      "builtin_chip": y = words_of(asim_builtin_chip(n(0)));
      "with_reading": y = words_of(asim_with_reading(chip, text_of(a), text_of(b)));

      "cast": y = asim_cast(chip, cast, a);
      "trans_quant_param_v2": y = asim_trans_quant_param_v2(n(0), a, b);
      "mmad": y = asim_mmad(chip, n(0), n(1), n(2), n(3), n(4), a, b, c);
      "fixpipe": y = asim_fixpipe(chip, fixpipe, n(0), n(1), a, b);
      "dynamic_block_quant": asim_dynamic_block_quant(chip, block, n(0), n(1), n(2), a, y, scale);
      "conv3d_accumulate": y = asim_conv3d_accumulate(chip, conv, a, b, c);
      "quant_conv3d": y = asim_quant_conv3d(chip, conv, n(0), a, b, c, d);
      "shlo_quantize": y = asim_shlo_quantize(shlo, a, n(1), n(2));
      "shlo_dequantize": y = asim_shlo_dequantize(shlo, a, n(1), n(2));
      "ngraph_quantize": y = asim_ngraph_quantize(ngraph, shape, numbers[1], b, c, d);
      "ngraph_dequantize": y = asim_ngraph_dequantize(ngraph, shape, numbers[1], b, c, d);

      "cast_with": y = asim_cast_with(whole, cast, a);
      "cast_deq": y = asim_cast_deq(whole, n(0), n(1), a);
      "mmad_with": y = asim_mmad_with(whole, mmad, n(0), n(1), n(2), a, b, c);
      "conv3d_accumulate_with": y = asim_conv3d_accumulate_with(whole, conv, a, b, c);
      "quant_conv3d_with": y = asim_quant_conv3d_with(whole, conv, n(0), a, b, c, d);

      "cast_one_with": foreach (y[i]) y[i] = asim_cast_one_with(whole, cast, a[i]);
      "cast_one": foreach (y[i]) y[i] = asim_cast_one(chip, cast, a[i]);
      "pack_word": foreach (y[i]) y[i] = asim_pack_word(n(0), 32'(a[i]), 32'(b[i]));
      "fixpipe_one": foreach (y[i]) y[i] = 64'(asim_fixpipe_one(chip, fixpipe, 32'(a[i]), b[i]));
      "divide": foreach (y[i]) y[i] = 64'(asim_divide(chip, 32'(a[i]), 32'(b[i])));
      "shlo_quantize_one": foreach (y[i]) y[i] = 64'(asim_shlo_quantize_one(shlo, 32'(a[i]), n(1), n(2)));
      "shlo_dequantize_one": foreach (y[i]) y[i] = 64'(asim_shlo_dequantize_one(shlo, 32'(a[i]), n(1), n(2)));
      "ngraph_quantize_one": foreach (y[i]) y[i] = 64'(asim_ngraph_quantize_one(ngraph, a[i], b[i], 32'(c[i])));
      "ngraph_dequantize_one": foreach (y[i]) y[i] = asim_ngraph_dequantize_one(ngraph, 32'(a[i]), b[i], 32'(c[i]));
      "dot": begin
        y = new[1];
        y[0] = 64'(asim_dot(chip, n(0), n(1), a, b, n(2)));
      end
      "block_quant_one": begin
        scale = new[a.size()];
        foreach (y[i]) begin
          asim_block_quant_one(chip, block, 32'(a[i]), 32'(b[i]), code, block_scale);
          y[i] = 64'(code);
          scale[i] = 64'(block_scale);
        end
      end
      "conv3d_output_size": begin
        asim_conv3d_output_size(conv, depth, height, width);
        y = '{depth, height, width};
      end
      default: serve_layer(name);
    endcase
  endtask

  initial begin
    string path, name;
    int which;
    if ($value$plusargs("requests=%s", path)) requests = $fopen(path, "r");
    if ($value$plusargs("answers=%s", path)) answers = $fopen(path, "w");
    while ($fscanf(requests, "%s %d", name, which) == 2) begin
      case (which)
        0: chip = asim_builtin_chip(ASIM_ASCEND950);
        1: chip = asim_builtin_chip(ASIM_ASCEND910B);
        2: chip = FITTED;
        default: chip = '0;
      endcase
      // Not in an arm of the ?:, whose calls Verilator makes even if the other arm is taken.
      whole = which == 2 ? FITTED_PROFILE : '0;
      if (which < 2) whole = asim_builtin_profile(which);
      fields = read_codes();
      numbers = read_codes();
      a = read_codes();
      b = read_codes();
      c = read_codes();
      d = read_codes();
      e = read_codes();
      serve(name);
      foreach (y[i]) $fwrite(answers, "%0h ", y[i]);
      $fwrite(answers, "/");
      foreach (scale[i]) $fwrite(answers, " %0h", scale[i]);
      $fwrite(answers, "/");
      foreach (offset[i]) $fwrite(answers, " %0h", offset[i]);
      $fwrite(answers, "\n");
    end
    $fclose(answers);
    $finish;
  end
endmodule

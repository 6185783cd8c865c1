module bench;
  import ascend_sim_pkg::*;
  `include "chip.svh"

  initial begin
    automatic asim_fixpipe_config relu = '{
        source: ASIM_FLOAT32, target: ASIM_FLOAT16, scaled: 1, round_mode: ASIM_RINT, relu: 1, saturate: 0};
    automatic asim_codes a = '{64'h6C, 64'h3C}, b = '{64'h6C, 64'h40};

    $display("%h %h %h", 16'(asim_fixpipe_one(CHIP, relu, 32'h7FC00000, 64'h3F800000)),
             asim_divide(CHIP, 32'h3F800000, 32'h40400000),
             asim_dot(CHIP, ASIM_FLOAT8_E5M2, ASIM_FLOAT8_E5M2, a, b, 0));
    $finish;
  end
endmodule

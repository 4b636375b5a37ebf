// Streams {{ engine }}_stimulus.hex into the engine, and compares what comes out with {{ engine }}_expected.hex, which
// the kernels computed. It prints PASS or FAIL. Run it from this folder:
//     iverilog -o {{ engine }}.vvp {{ engine }}_bench.v {{ engine }}.v && vvp {{ engine }}.vvp
module {{ engine }}_bench;
    localparam IN_BITS = {{ in_bits }}, OUT_BITS = {{ out_bits }}, MODEL_WORDS = {{ model_words }}, DIMENSIONS = {{ dimensions }};
    localparam IN_WORDS = {{ in_words }}, OUT_WORDS = {{ out_words }}, CYCLE_LIMIT = {{ cycle_limit }};

    reg [IN_BITS:0] stimulus [0:IN_WORDS - 1];  // the top bit is in_last
    reg [OUT_BITS - 1:0] expected [0:OUT_WORDS - 1];
    initial begin
        $readmemh("{{ engine }}_stimulus.hex", stimulus);
        $readmemh("{{ engine }}_expected.hex", expected);
    end

    reg clk = 0, rst = 1;
    always #5 clk = !clk;

    integer taken = 0, given = 0, cycles = 0, first_frame = 0, second_frame = 0;
    wire in_valid = !rst && taken < IN_WORDS;
    wire [IN_BITS:0] offered = in_valid ? stimulus[taken] : 0;
    wire in_ready, out_valid;
    wire [OUT_BITS - 1:0] out_word;

    {{ engine }} engine (
        .clk(clk), .rst(rst),
        .in_word(offered[IN_BITS - 1:0]), .in_last(offered[IN_BITS]), .in_valid(in_valid), .in_ready(in_ready),
        .out_word(out_word), .out_valid(out_valid)
    );

    always @(posedge clk) begin
        rst <= 0;
        if (!rst) begin
            cycles <= cycles + 1;
            if (in_valid && in_ready) begin
                if (taken == MODEL_WORDS) first_frame <= cycles;
                if (taken == MODEL_WORDS + DIMENSIONS) second_frame <= cycles;
                taken <= taken + 1;
            end
            if (out_valid !== 0) begin
                if (out_word !== expected[given])
                    $fatal(1, "FAIL: word %0d is %h, and should be %h", given, out_word, expected[given]);
                given <= given + 1;
            end
            if (given == OUT_WORDS) begin
                $display("PASS: %0d words in %0d cycles, %0d a frame", given, cycles, second_frame - first_frame);
                $finish;
            end
            if (cycles == CYCLE_LIMIT) $fatal(1, "FAIL: only %0d of %0d words came", given, OUT_WORDS);
        end
    end
endmodule

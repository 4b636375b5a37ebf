// Streams a model and features into the scoring engine, and dumps what it gives as a user's bench would. From frame
// FAULTY on, a fault at the engine's input drops each feature's lowest bit.
module dump_scoring;
    parameter IN_BITS = 0, OUT_BITS = 0, MODEL_WORDS = 0, DIMENSIONS = 0, FRAMES = 0, FAULTY = 0;
    localparam IN_WORDS = MODEL_WORDS + FRAMES * DIMENSIONS;

    reg [IN_BITS:0] stimulus [0:IN_WORDS - 1];
    reg [OUT_BITS - 1:0] costs [0:FRAMES + 7];  // longer than it needs to be
    reg clk = 0, rst = 1;
    integer taken = 0, given = 0, ratios;
    wire in_valid = !rst && taken < IN_WORDS;
    wire in_ready, out_valid;
    wire [IN_BITS:0] offered = in_valid ? stimulus[taken] & ~(taken >= MODEL_WORDS + FAULTY * DIMENSIONS) : 0;
    wire signed [OUT_BITS - 1:0] out_word;

    scoring engine (
        .clk(clk), .rst(rst),
        .in_word(offered[IN_BITS - 1:0]), .in_last(offered[IN_BITS]), .in_valid(in_valid), .in_ready(in_ready),
        .out_word(out_word), .out_valid(out_valid)
    );

    initial begin
        $readmemh("scoring_stimulus.hex", stimulus);
        ratios = $fopen("dumps/ratios.csv");
        #10000000 $fatal(1, "the engine stalled");
    end
    always #5 clk = !clk;
    always @(posedge clk) begin
        rst <= 0;
        if (in_valid && in_ready) taken <= taken + 1;
        if (!rst && out_valid) begin
            if (given % 2) $fdisplay(ratios, out_word);
            else costs[given / 2] <= out_word;
            given <= given + 1;
        end
        if (given == 2 * FRAMES) begin
            $writememh("dumps/background_cost.hex", costs);
            $finish;
        end
    end
endmodule

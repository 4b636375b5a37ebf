// Ibex in its default configuration: two stages, the three-cycle multiplier, and no cache.
module bench (input clk, input running);
    logic fetch, access, writes, fetch_done, access_done, register_writes, crashed;
    logic [3:0] strobes;
    logic [4:0] register_a, register_b, register_written;
    logic [31:0] fetch_address, fetched, address, written, read, a, b, result;

    always @(posedge clk) {fetch_done, access_done} <= {fetch, access};
    always @(posedge clk) if (running && crashed) $fatal(1, "the core trapped");

    memory memory (.*, .strobes(writes ? strobes : 4'b0));

    ibex_register_file_ff registers (
        .clk_i(clk), .rst_ni(running), .raddr_a_i(register_a), .rdata_a_o(a), .raddr_b_i(register_b), .rdata_b_o(b),
        .waddr_a_i(register_written), .wdata_a_i(result), .we_a_i(register_writes)
    );

    ibex_core core (
        .clk_i(clk), .rst_ni(running), .boot_addr_i(32'h0800_0000), .fetch_enable_i(ibex_pkg::IbexMuBiOn),
        .instr_req_o(fetch), .instr_gnt_i(fetch), .instr_rvalid_i(fetch_done), .instr_addr_o(fetch_address),
        .instr_rdata_i(fetched),
        .data_req_o(access), .data_gnt_i(access), .data_rvalid_i(access_done), .data_we_o(writes), .data_be_o(strobes),
        .data_addr_o(address), .data_wdata_o(written), .data_rdata_i(read),
        .rf_raddr_a_o(register_a), .rf_rdata_a_ecc_i(a), .rf_raddr_b_o(register_b), .rf_rdata_b_ecc_i(b),
        .rf_waddr_wb_o(register_written), .rf_wdata_wb_ecc_o(result), .rf_we_wb_o(register_writes),
        .double_fault_seen_o(crashed)
    );
endmodule

// Runs each phase on rp2040js's Cortex-M0+: node rp2040.cjs FLASH_IMAGE ADDRESS_OF_PHASE PHASES
const { readFileSync } = require("fs");
const { RP2040 } = require("rp2040js");

const OUR_FLASH = 0x08000000, ITS_FLASH = 0x10000000, STACK_TOP = 0x20042000, RETURN = 0x100;
const [image, entry, phases] = process.argv.slice(2);
const chip = new RP2040(), core = chip.core;
chip.flash.set(readFileSync(image));
for (const name of ["readUint8", "readUint16", "readUint32"]) {
  const read = chip[name].bind(chip);
  chip[name] = (address) => read(address >>> 24 === OUR_FLASH >>> 24 ? address - OUR_FLASH + ITS_FLASH : address);
}
for (let phase = 0; phase < phases; phase++) {
  Object.assign(core, { SP: STACK_TOP, LR: RETURN | 1, PC: Number(entry), cycles: 0 });
  core.registers[0] = phase;
  while (core.PC !== RETURN) core.executeInstruction();
  console.log("phase", core.cycles, core.registers[0]);
}

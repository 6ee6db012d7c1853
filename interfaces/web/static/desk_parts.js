// What all of the desk's scripts share: its elements, its batch, and requests about that batch.

const part = (name) => element.querySelector(`[data-part="${name}"]`);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const rowNumbers = new Map(); // As in the user's spreadsheet, of every post that has come here.
const rowName = (row) => `Row ${rowNumbers.get(row).toLocaleString("en")}`;

let batch = "";
let state = null; // The batch's, as last shown.

// One runs at a time. The desk shows why it failed.
function request(work, rest = 0) {
  return lastCallWins(async () => {
    if (!batch) return;
    try {
      await work();
      say("trouble", "");
    } catch (error) {
      say("trouble", outbox.problem ? "" : error.message);
    }
  }, rest);
}

function say(name, text) {
  if (part(name).textContent !== text) part(name).textContent = text;
  part(name).hidden = !text;
}

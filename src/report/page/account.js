// What became of the samples, in the words of the terminal, and the files that they fell in.
/* global DATA, fileName, byId, element, count, percent, meter, tableOf */
/* exported showAccount, isMostlyDropped, chiefCause */

const isMostlyDropped = ({ unit, number, total }) => Boolean(unit) && number < total / 2;

// The line that says why most were dropped of the unit at that line; undefined if none was.
function chiefCause(account, at) {
  const next = account.findIndex((line, index) => index > at && (line.unit || line.doubt));
  return account.slice(at + 1, next < 0 ? undefined : next).sort((a, b) => b.number - a.number)[0];
}

function accountRows(account) {
  let whole = 0;
  return account.map(({ unit, number, total, cause, remedy, doubt }) => {
    if (unit) whole = total;
    const words = unit
      ? [element("strong", {}, `${unit} used`), `, of ${count(total)} read`]
      : [`${doubt ? "" : "dropped "}${cause}`,
        element("span", { className: "muted" }, `; ${remedy}`)];
    const part = number && number / whole;
    return [
      element("td", {}, count(number)),
      doubt ? element("td") : meter(percent(part), unit ? part : 0),
      element("td", { className: "rest-of-row" }, words),
    ];
  });
}

function fileRows({ files, account: [samples] }) {
  return files.map(([path, number]) => [
    element("td", {}, count(number)),
    meter(percent(number / samples.total), number / samples.total),
    element("td", { className: "rest-of-row code", title: path }, fileName(path)),
  ]);
}

function showAccount() {
  const { recording } = DATA.current;
  byId("account").hidden = !recording;
  if (!recording) return;
  byId("account").open = recording.account.some((line) => line.doubt || isMostlyDropped(line));
  const chief = chiefCause(recording.account, 0);
  byId("chief-cause").textContent =
    chief ? `${count(chief.number)} dropped ${chief.cause}` : "None was dropped";
  byId("fates").append(tableOf(["Number", "Share"], "Fate", accountRows(recording.account)));
  if (recording.files.length) {
    byId("files").append(tableOf(["Samples", "Share"], "Taken in", fileRows(recording)));
  }
}


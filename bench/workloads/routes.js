// Input that no profile is trained on: shortest routes in a random graph, reported as text and JSON.
var state = 7;
function pick(n) { state = (state * 48271) % 2147483647; return state % n; }
function Town(id) { this.name = 'town-' + id.toString(36); this.roads = []; this.cost = Infinity; }
function visit(towns) {
  var open = [towns[0]];
  towns[0].cost = 0;
  while (open.length) {
    var town = open.sort(function (a, b) { return b.cost - a.cost; }).pop();
    town.roads.forEach(function (road) {
      var next = towns[road.to];
      if (next.cost === Infinity) open.push(next);
      next.cost = Math.min(next.cost, town.cost + road.length);
    });
  }
}
var total = 0;
for (var round = 0; round < rounds; round++) {
  var towns = [];
  for (var i = 0; i < 60; i++) {
    towns.push(new Town(i));
    for (var k = 0; k < 4; k++) towns[i].roads.push({to: pick(60), length: 1 + pick(99)});
  }
  visit(towns);
  var report = JSON.parse(JSON.stringify(towns)).map(function (t) { return t.name + '=' + t.cost; }).join(';');
  report.replace(/=(\d+)/g, function (all, cost) { total += Number(cost); });
}
total;

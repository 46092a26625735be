// Sphinx's usual weights for search, but a page that explains a word comes before the reference.
var Scorer = {
  score: ([page, , , , score]) => (page.startsWith("api/") ? score - 20 : score),
  objNameMatch: 11,
  objPartialMatch: 6,
  objPrio: { 0: 15, 1: 5, 2: -5 },
  objPrioDefault: 0,
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
};

// The storefront's call in docs/web.md, then a repeat with its ETag. Usage: node fetch.mjs URL ID...
const [base, ...ids] = process.argv.slice(2);
const url = `${base}/prices/lookup?partial=true&ids=${ids.map(encodeURIComponent).join(',')}`;
const first = await fetch(url);
const { prices, missing, unavailable } = await first.json();
const again = await fetch(url, { headers: { 'If-None-Match': first.headers.get('ETag') } });
console.log(JSON.stringify([prices.map(each => each.price), missing, unavailable, again.status]));

// Spares you the wait for 02:00, by changing each store's `tz` label in fleet.yaml.
//
//   node night.mjs berlin seoul   moves these stores to a zone where it is night now, and the others into the day
//   node night.mjs everywhere
//   node night.mjs nowhere
import { readFileSync, renameSync, writeFileSync } from 'node:fs';

// One zone for each hour from UTC-11 to UTC+12. None has daylight saving time.
const ZONES = `
  Pacific.Pago_Pago Pacific.Honolulu Pacific.Gambier Pacific.Pitcairn America.Phoenix America.Costa_Rica
  America.Panama America.La_Paz America.Sao_Paulo America.Noronha Atlantic.Cape_Verde Africa.Abidjan
  Africa.Lagos Africa.Johannesburg Africa.Nairobi Asia.Dubai Asia.Karachi Asia.Dhaka
  Asia.Bangkok Asia.Singapore Asia.Tokyo Australia.Brisbane Pacific.Noumea Pacific.Tarawa`.match(/\S+/g);
const STORE = /(store: ([\w-]+),.* tz: )[\w.-]+/g;

const zoneAt = (hour) => ZONES[(hour - new Date().getUTCHours() + 11 + 24) % 24];

const file = new URL('fleet.yaml', import.meta.url);
const fleet = readFileSync(file, 'utf8');
const stores = [...fleet.matchAll(STORE)].map(([, , store]) => store);
const words = process.argv.slice(2);
if (words.length === 0 || words.some((word) => ![...stores, 'everywhere', 'nowhere'].includes(word))) {
  console.error(`Say where it is night: everywhere, nowhere, or some of ${stores.join(', ')}.`);
  process.exit(2);
}

// At some time past 03:00, a window from 02:00 to 05:00 stays open for over an hour.
const isNight = (store) => words.includes(store) || words.includes('everywhere');
const draft = new URL('fleet.yaml.new', import.meta.url);
writeFileSync(
  draft,
  fleet.replace(STORE, (_, before, store) => before + zoneAt(isNight(store) ? 3 : 14)),
);
renameSync(draft, file);
console.log(`It is night in ${stores.filter(isNight).join(', ') || 'no store'}.`);

// DuckDB's SQL for CodeMirror: what is coloured, and what is completed.

import * as cm from "../../vendor/codemirror.js";
import { sqlName } from "./sql_names.js";

const KEYWORDS = `all and anti any as asc asof between by case cast cross cube current desc describe distinct else end except
  exclude exists filter first following from full group grouping having ilike in inner intersect is join last lateral left like
  limit natural not nulls offset on or order outer over partition pivot preceding qualify range recursive rename replace right
  rollup row rows sample select semi similar summarize then try_cast unbounded union unpivot using values when where window with`;
const TYPES = "bigint blob boolean date decimal double float hugeint integer interval json smallint time timestamp timestamptz uuid varchar";
const FUNCTIONS = `abs any_value arg_max arg_min avg ceil coalesce concat contains count current_date date_diff date_part date_trunc
  dense_rank floor greatest lag lead least length list lower max median min nullif quantile_cont rank regexp_extract regexp_matches
  regexp_replace round row_number split_part stddev strftime string_agg strptime substring sum trim unnest upper`;

const spaced = (words) => words.replace(/\s+/g, " ");
const dialect = cm.SQLDialect.define({ keywords: spaced(KEYWORDS), types: TYPES, doubleDollarQuotedStrings: true });
const functions = FUNCTIONS.split(/\s+/).map((label) => ({ label, detail: "function", boost: -1 }));

const option = ({ name, type }) => ({ label: name, detail: type, apply: sqlName(name), boost: 2 });

/** Tables, and columns after a table's name or alias and a dot. */
function qualified(tables, context) {
  const schema = Object.fromEntries(Object.entries(tables).map(([name, columns]) => [name, columns.map(option)]));
  return cm.schemaCompletionSource({ dialect, schema })(context);
}

/** Functions, and the columns of the tables that the text names. */
function bare(tables, context) {
  const word = context.matchBefore(/[\p{L}\p{N}_.]*/u);
  if (word.text.includes(".") || !(word.text || context.explicit)) return null;
  const words = new Set(context.state.doc.toString().toLowerCase().match(/\w+/g));
  const named = Object.keys(tables).filter((name) => words.has(name.split(".").at(-1)));
  const columns = (named.length ? named : Object.keys(tables)).flatMap((name) => tables[name]);
  return { from: word.from, options: [...columns.map(option), ...functions], validFor: /^[\p{L}\p{N}_]*$/u };
}

/** `tables` gives the columns of each table, whenever a completion is wanted. */
export function sqlSupport(tables) {
  const outsideText = (source) => cm.ifNotIn(["String", "LineComment", "BlockComment", "Number"], (context) => source(tables(), context));
  const override = [outsideText(qualified), outsideText(bare), cm.keywordCompletionSource(dialect, true)];
  return [dialect.language, cm.autocompletion({ override, icons: false })];
}

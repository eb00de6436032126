// The API's answers, as far as the console reads them. Amounts are decimal strings and times are RFC 3339.

type View = import('preact').ComponentChildren;
type Query = Record<string, string | string[] | number | boolean | null | undefined>;

interface Sale {
  name?: string;
  price: string;
  starts_at: string | null;
  ends_at: string | null;
}

interface Scheduled {
  regular_price: string;
  starts_at: string;
}

interface Price {
  product_id: string;
  list: string;
  price: string;
  regular_price: string;
  prior_price?: string | null;
  currency: string;
  sale_ends_at: string | null;
  version: number;
  updated_at: string;
  sales?: Sale[];
  scheduled?: Scheduled[];
}

interface Move {
  product_id: string;
  list: string;
  line?: number;
  old: Price | null;
  new: Price | null;
  source?: 'api' | 'revert' | 'outside' | 'schedule' | 'prior';
}

interface Change extends Move {
  version: number;
  changed_at: string;
  actor: string;
  batch: string | null;
  reason: string | null;
  forced: boolean;
}

interface Batch {
  batch: string;
  actor: string;
  reason: string | null;
  started_at: string;
  changes: number;
  lists: string[];
}

interface Reverted {
  batch: string;
  reverted: number;
  already_reverted: number;
  skipped_count: number;
  skipped: { product_id: string; list: string }[];
}

interface NamedSale {
  name: string;
  products: number;
  starts_at: string | null;
  ends_at: string | null;
}

interface List {
  name: string;
  currency: string | null;
  private: boolean;
  fallback: string | null;
  max_move: number | null;
  prior_price_days: number | null;
  cache_seconds: number | null;
}

interface Store {
  up: boolean;
  cause?: string;
}

interface Status {
  version: string;
  revision: number;
  mysql: Store;
  redis: Store;
  outside: { mode: 'binlog' | 'sweep' | 'standby' };
  caller: { name: string; role: 'read' | 'write' | 'admin'; every_list: boolean };
  lists: List[];
  instances: { name: string; revision: number; self: boolean }[];
}

/** What every view is given. `query` is that of its address. */
interface ViewProps {
  status: Status;
  query: Record<string, string | undefined>;
  /** Why `status` could not be read again. */
  error?: unknown;
}

interface Choice {
  parameter: string;
  value: string | null;
}

interface Finding {
  kind: 'note' | 'fault' | 'error';
  line: number | null;
  message: string;
  column?: string;
  choices?: Choice[];
}

interface Column {
  heading: string;
  example: string | null;
  read_as: string | null;
}

interface MoveRange {
  from_percent: number | null;
  to_percent: number | null;
  products: number;
}

interface ImportGuards {
  zeros: number;
  moves: number;
  currencies: number;
  deletes: number;
  likely_list: string | null;
  worst: Move[];
}

interface ImportResult {
  result: 'ok' | 'refused' | 'guarded' | 'conflict' | 'failed';
  created: number;
  updated: number;
  unchanged: number;
  deleted: number;
  skipped: number;
  without_id: number;
  filtered: number;
  not_in_list: number;
  bad: number;
  conflicts: number;
  similar_ids: number;
  sales_starting_now: number;
  sales_without_end: number;
  findings: Finding[];
  findings_left_out: number;
  columns?: Column[];
  moves?: MoveRange[];
  changes?: Move[];
  guards?: ImportGuards;
}

/** The query parameters of an import. */
type ImportOptions = Record<string, string | string[] | undefined>;

// The parts of the API's JSON that the views read. docs/reference/api.md has the whole.

/**
 * @typedef {object} Page What a view is given.
 * @property {URLSearchParams} params From its address.
 * @property {AbortSignal} signal Ends when the view is left.
 * @property {Me} me
 */
/** @typedef {{owner: string, role: string, scheduler: {site: string, name: string}}} Me */
/** @typedef {{unreachable?: string[], rows?: number}} Listing */

/** @typedef {{name: string, severity: string, text: string}} Alert */
/**
 * @typedef {object} Gateway The counts of hosts by state and of leases are absent while it does not answer.
 * @property {string} site
 * @property {string} gateway
 * @property {string} state
 * @property {number} hosts
 * @property {number} groups
 * @property {number} bytes
 * @property {number} age_seconds
 * @property {number} [up]
 * @property {number} [closed]
 * @property {number} [leases]
 */
/**
 * @typedef {object} Status
 * @property {{site: string, name: string}} scheduler
 * @property {Gateway[]} sites
 * @property {[string, string][]} edges
 * @property {string[]} unreachable
 * @property {Alert[]} alerts
 */

/** @typedef {{ceiling: number, median: number, sustained_95: number, distribution: Level[]}} Shape */
/** @typedef {{free: number, share: number}} Level */
/** @typedef {'cpu' | 'memory' | 'disk' | 'network'} Resource */
/**
 * @typedef {Record<Resource, Shape | null> &
 *   {gateway: string, group: number, hosts: number, gpus: number, gpu_type: string | null}} Group
 */

/** @typedef {'cpu' | 'mem' | 'disk' | 'network'} Stem */
/**
 * @typedef {Record<`${Stem}_total` | `${Stem}_free`, number | null> & {
 *   site: string, host: string, state: string, closed: string | null, reason: string | null,
 *   gpus_total: number, gpus_free: number, gpu_type: string | null, group: number | null,
 *   labels: Record<string, string>, history_seconds: number, age_seconds: number}} Host
 */
/**
 * @typedef {Record<`${Stem}_total`, number | null> & Record<`${Stem}_free`, (number | null)[] | null> &
 *   {start: number | null, step_seconds: number, slot_seconds: number}} History
 */

/**
 * @typedef {{total: number, method: string, start: number, step: number, forecast: number[],
 *   interval: {level: number, low: (number | null)[], high: (number | null)[]}}} Forecast Of what is in use.
 */

/**
 * @typedef {Partial<Record<Resource | `${Resource}_availability` | 'gpus' | 'count' | 'starts_in', number>> &
 *   {availability: number, seconds: number}} Demand
 */
/** @typedef {{site: string, host: string}} Place */
/**
 * @typedef {Demand & Place & {id: string, owner: string, state: string, seconds_left: number, proven: boolean,
 *   verdict: string, delivered: number | null, host_silent: boolean, for_job: boolean,
 *   unlikely: string | null}} Lease
 */
/**
 * @typedef {Demand & {site: string | null, full_amounts?: {site: string | null, availability: number}}} Offer
 */
/**
 * @typedef {object} Placement
 * @property {boolean} ok
 * @property {string} [id]
 * @property {Demand} request
 * @property {(Place & {proven: boolean})[]} [hosts]
 * @property {Record<string, number>} [reasons]
 * @property {Offer | null} [counter_offer]
 * @property {{site: string | null, starts_in: number} | null} [later]
 * @property {string[]} [unreachable]
 * @property {string} [detail]
 */

/**
 * @typedef {{kept: number, broken: number, unknown: number, confidence: number | null, promised: number | null,
 *   delivered: number | null, unknown_share: number | null}} Tally
 */
/**
 * @typedef {Record<'leases' | 'shadows', Tally & {by_duration: (Tally & {seconds: number})[]}> &
 *   {site?: string, host?: string, target_confidence: number}} Scope
 */
/** @typedef {Listing & {total: Scope, sites: Scope[], hosts: Scope[]}} Audit */

/**
 * @typedef {{id: string, owner: string, state: string, command: string[], request: Demand, hosts: Place[],
 *   tasks: Record<string, number>, submitted: string | null, started: string | null, ended: string | null,
 *   reason: string | null, host_silent: boolean, name: string | null, frozen: string | null, image?: string,
 *   eta: {start: number | null, likely: number | null, promised: number | null} | null,
 *   stored: {files: number, bytes: number, output_lost: number, purged: boolean}}} Job
 */
/**
 * @typedef {Place & {index: number, round: number, rank: number, state: string, silent: boolean, status: number | null,
 *   cause: string | null, reason: string | null, frozen: string | null, started: string | null, ended: string | null,
 *   cpu_seconds: number, peak_memory: number}} Run
 */
/**
 * @typedef {Job & {runs: Run[], cpu_seconds: number, peak_memory: number, failures: Record<string, number>}} FullJob
 */

/**
 * @typedef {{name: string, jobs: number, cpu_seconds: number, leased_cpu_seconds: number, wasted_cpu_seconds: number,
 *   idle_cpu_seconds: number, total_cpu_seconds: number, promisable_cpu_seconds: number}} Use
 *   A user's has nothing idle, and no total.
 */
/** @typedef {{starts_in: number, hosts: number, cpu: number, booked_cpu: number}} Hour */
/** @typedef {{hours: Hour[], request: Demand, silent_hosts: number, unreachable: string[]}} Calendar */
/** @typedef {{rows: Use[], total: Use, since: string, until: string, unreachable: string[]}} Report */

/**
 * @typedef {object} Service `replicas` and `decisions` come only when one service is asked for.
 * @property {string} name
 * @property {string} owner
 * @property {string} state
 * @property {string | null} note
 * @property {number} wanted
 * @property {number} ready
 * @property {number} cpu
 * @property {number} min_replicas
 * @property {number} max_replicas
 * @property {string} scaler
 * @property {{rate: number | null, latency: number | null, cpu_use: number | null}} load
 * @property {{job: string, state: string, site: string | null, host: string | null, endpoint: string | null,
 *   note: string | null}[]} replicas
 * @property {{time: string, kind: string, replicas: number, cpu: number, reason: string}[]} decisions
 */

/**
 * @typedef {{time: string, event: string, site?: string, region?: string, hosts?: number, groups?: number,
 *   bytes?: number, why?: string, from?: string}} Announcement
 */

export {};

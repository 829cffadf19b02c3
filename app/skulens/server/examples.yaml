# An example for each of the OpenAPI document's main schemas, by its name. A test validates them.
# The forms have none, as /docs would fill their fields with it.

Problem:
  {code: too_many_images, detail: A request takes at most 500 images., type: "about:blank",
   title: Request Entity Too Large, status: 413}

# Lookups and scans
Match: &match {sku: "003", name: Crispbread chia 260 g, score: 0.93, confidence: 0.97, reference: ref_12}
Answer:
  model: siglip2-base
  calibrated: true
  results: [{filename: crop.jpg, box: null, status: match, matches: [*match], reason: null}]
Detections: {detector: shelf-detector-1, width: 2000, height: 1500, boxes: [{box: [12, 40, 150, 220], score: 0.91}]}
Item: &item
  {id: item_1, photo: 0, box: [12, 40, 150, 220], row: 1, position: 1, sku: "003", name: Crispbread chia 260 g,
   status: match, reason: null, corrected: false, misplaced: false, matches: [*match]}
ScanSummary: &scan
  id: scan_7
  state: succeeded
  progress: {fraction: 1.0, message: Done}
  error: null
  store: Oslo East
  shelf: Crispbread
  assortment: oslo-east
  planogram: crispbread
  taken_at: "2026-01-31T13:30:00Z"
  created_at: "2026-01-31T13:30:05Z"
  finished_at: "2026-01-31T13:30:07Z"
  confirmed_at: null
  model: siglip2-base
  draft_model: resnet18-mid
  detector: shelf-detector-1
  seconds: {detect: 0.4, recognise: 1.2, total: 1.7}
  photos: [{width: 2000, height: 1500, cleared: false}]
  facings: 1
  unknown: 0
  warnings: []
Scan:
  <<: *scan
  panorama: null
  items: [*item]
  gaps: [{photo: 0, box: [170, 40, 150, 220], row: 1}]
  counts: [{sku: "003", name: Crispbread chia 260 g, facings: 1, sure: 1, share: 1.0}]
  missing: ["012"]
  unsure: []
  names: {"012": Crispbread rye 275 g}
NewItem: {box: [170, 40, 150, 220], sku: "012"}
ItemUpdate: {sku: "012"}
ItemsUpdate: {items: [item_1, item_2], sku: "012"}
Registration: {sku: "044", name: Crispbread sesame 250 g}

# Planograms
NewPlanogram: {name: crispbread}
PlanogramReplace: {rows: &rows [[{sku: "003", facings: 1}, {sku: "012", facings: 1}]]}
Planogram:
  name: crispbread
  version: 1
  shelves: 1
  facings: 2
  updated_at: "2026-01-30T09:00:00Z"
  rows: *rows
  products: {"003": {name: Crispbread chia 260 g, cover: ref_12}, "012": {name: Crispbread rye 275 g, cover: null}}
  unknown_skus: []
  notes: []
Shelf: {store: Oslo East, shelf: Crispbread, planogram: crispbread, assortment: oslo-east}
Compliance:
  planogram: crispbread
  version: 1
  score: 0.5
  totals: {ok: 1, empty: 1, wrong: 0, unsure: 0, not_visible: 0}
  positions:
    - {row: 1, position: 1, sku: "003", state: ok, item: item_1, found: null, place: {photo: 0, box: [12, 40, 150, 220]}}
    - {row: 1, position: 2, sku: "012", state: empty, item: null, found: null,
       place: &gap {photo: 0, box: [170, 40, 150, 220]}}
  extra: []
  outside: []
  actions:
    - {kind: fill, detail: Fill 1 facing of Crispbread rye 275 g., sku: "012", facings: 1, row: 1, items: [],
       places: [*gap], to: []}
  since: null
  names: {"003": Crispbread chia 260 g, "012": Crispbread rye 275 g}
  warnings: []

# The catalogue
SkuReplace: &product {name: Crispbread chia 260 g, barcodes: ["036000291452"], labels: {brand: Korvia}, active: true}
SkuUpdate: {active: false}
Reference: &reference
  {id: ref_12, sku: "003", filename: front.jpg, kind: packshot, group: null, confirmed: false,
   created_at: "2026-01-30T08:00:00Z",
   active_from: null, active_until: null, sha256: 9c56cc51b374c3ba189210d5b6d4bf57790d351c96c47c02190ecf1e430635ab}
AddedReferences: &added {references: [{<<: *reference, created: true}], change: chg_41}
FeedbackAnswer: {<<: *added, review: null}
ReferenceUpdate: {kind: store}
SkuSummary: &sku
  {<<: *product, sku: "003", reference_count: 1, cover: ref_12, created_at: "2026-01-30T08:00:00Z",
   updated_at: "2026-01-30T08:00:00Z", active_from: null, active_until: null, active_now: true}
Sku: {<<: *sku, aliases: [], references: [*reference], etag: '"5f0c2e1a9b7d4c3e8a6f1b2d3c4e5a60"'}
SkuSummaryPage: {items: [*sku], next: MDAz}
AssortmentReplace: {skus: ["003", "012"]}
AssortmentUpdate: {add: ["044"], remove: ["012"]}
Assortment: {name: oslo-east, sku_count: 2, skus: ["003", "012"]}

# History
Change:
  {id: chg_41, at: "2026-02-02T09:15:00Z", key: Head office, job: job_7, action: sku.changed, sku: "003", assortment: null,
   before: {<<: *product, sku: "003", name: Crispbread chia, active_from: null, active_until: null},
   after: {<<: *product, sku: "003", active_from: null, active_until: null},
   differences: [{field: name, old: Crispbread chia, new: Crispbread chia 260 g, picture: null}],
   omitted: 0, undoes: null, undone_by: null}
MergeRequest: {from: "03", into: "003"}

# Review and calibration
QueueUpdate: {limit: 500, days: 30}
Crops: {crops: [crop_3, crop_4]}
Resolution: {crops: [crop_3, crop_4], sku: "044", name: Crispbread sesame 250 g}
CalibrationUpdate: {precision: 0.98}

# Keys
Rates: {requests_per_minute: 600, crops_per_minute: null}
KeyCreate: {name: Store app, role: lookup}
Key: &key
  {id: key_2, name: Store app, role: lookup, requests_per_minute: null, crops_per_minute: null, startup: false,
   created_at: "2026-01-30T08:00:00Z", expires_at: null, revoked_at: null}
NewKey: {<<: *key, key: THE-SECRET}

# Webhooks
WebhookCreate: {url: &receiver "https://erp.example.com/hooks/skulens", events: [scan.succeeded, scan.failed]}
WebhookUpdate: {enabled: false}
Rotation: {overlap_hours: 24}
Webhook: &webhook
  {id: webhook_1, url: *receiver, events: [scan.succeeded, scan.failed], enabled: true, disabled_reason: null,
   throttled_until: null, old_secret_ends_at: null, pending: 0, failed: 0, created_at: "2026-01-30T09:00:00Z"}
WebhookWithSecret: {<<: *webhook, secret: whsec_THE-SECRET}
ScanEvent: &event
  type: scan.succeeded
  timestamp: "2026-01-31T13:30:07Z"
  data:
    {id: scan_7, state: succeeded, store: Oslo East, shelf: Crispbread, planogram: crispbread,
     taken_at: "2026-01-31T13:30:00Z", totals: {items: 1, unknown: 0, skus: 1}, error: null}
JobEvent:
  type: job.succeeded
  timestamp: "2026-01-31T13:30:04Z"
  data: {id: job_2, kind: export-catalogue, state: succeeded, error: null}
PingEvent: {type: webhook.test, timestamp: "2026-01-30T09:01:00Z", data: {id: webhook_1}}
Delivery:
  id: delivery_31
  message_id: msg_5f0c6d2e8a714b39a1c47e90d3b2f618
  event: *event
  state: delivered
  attempts: [{at: "2026-01-31T13:30:07Z", seconds: 0.08, status: 204, error: null, response: null}]
  next_attempt_at: null
  created_at: "2026-01-31T13:30:07Z"
  delivered_at: "2026-01-31T13:30:08Z"
Retried: {deliveries: 12}

# Jobs
Train: {kind: train, dataset: catalogue, method: supcon, encoder: resnet18, epochs: 10}
Sweep: {kind: sweep, dataset: catalogue, method: supcon, encoder: resnet18, vary: {temperature: [0.05, 0.1]}}
Evaluate: {kind: evaluate, dataset: visit, protocol: live}
Improve: {kind: improve, minutes: 30}
TrainDetector: {kind: train_detector, dataset: scans, minutes: 5}
Calibrate: {kind: calibrate}
Job:
  id: job_2
  kind: export-catalogue
  queue: cpu
  parameters: {}
  state: succeeded
  progress: {fraction: 1.0, message: Done, seconds_left: null}
  result: {skus: 120, references: 480, assortments: 3, problems: [], problem_count: 0}
  error: null
  outputs: [export]
  retryable: false
  attempts: 1
  created_at: "2026-01-31T13:30:00Z"
  started_at: "2026-01-31T13:30:01Z"
  finished_at: "2026-01-31T13:30:04Z"
  epochs: []

openapi: 3.1.0
info:
  title: Ogive
  version: "1"
  description: >-
    A scheduler's HTTP API. Each route follows the command of the same name and answers with its JSON, in cores,
    bytes, bits a second, seconds and shares of 1. Answers may gain keys. A key of a body that is null counts as
    left out, and an unknown key or parameter is a 400.
servers:
  - url: http://127.0.0.1:7421
security:
  - token: []
paths:
  /v1/whoami:
    get:
      operationId: whoami
      summary: The token's user and role, and the scheduler
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/openapi.yaml:
    get:
      operationId: openapi
      summary: This file
      responses:
        "200": {description: Done, content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/hosts:
    get:
      operationId: hosts
      summary: Hosts and what they have free, by site and name
      parameters:
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/host"
        - {name: search, in: query, schema: {type: string}, description: "A part of SITE/HOST or of a label, in any case"}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/HostState"}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Hosts"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/leases:
    get:
      operationId: leases
      summary: Everyone's leases, a row for each host, by owner and id
      parameters:
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/host"
        - {name: id, in: query, schema: {type: string}, description: "Only those with this id, of any owner"}
        - {name: all, in: query, schema: {type: boolean}, description: "Also holds, and the last day's ended leases"}
        - {name: idle, in: query, schema: {type: boolean}, description: "Only those that are idle, or were cut for it"}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Leases"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/groups:
    get:
      operationId: groups
      summary: What sites announce. A page counts announcements, not groups.
      parameters:
        - $ref: "#/components/parameters/site"
        - {name: regions, in: query, schema: {type: boolean}, description: What parents announce in place of their sites}
        - {name: hardware, in: query, schema: {type: boolean}, description: Hardware types in place of groups}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Groups"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/status:
    get:
      operationId: status
      summary: Sites, peers, parents and regions
      parameters:
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/audit:
    get:
      operationId: audit
      summary: Promised beside delivered. A page is of hosts, with their leases; the sums are of everything.
      parameters:
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/host"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Audit"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/history:
    get:
      operationId: history
      summary: What a host had free, which is what `ogive export` writes
      parameters:
        - $ref: "#/components/parameters/oneHost"
        - $ref: "#/components/parameters/site"
        - {name: for, in: query, schema: {type: string, default: 8d}, description: How far back}
        - {name: step, in: query, schema: {type: string}, description: "Up to 1d, and rounded up to whole slots"}
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/watch:
    get:
      operationId: watch
      summary: Announcements as they come, starting with those that are known
      parameters:
        - {name: lines, in: query, schema: {type: integer, minimum: 1}, example: 1, description: Stop after this many}
      responses:
        "200":
          description: An unnamed event for each, whose data is a line of `ogive watch --json`
          content: {text/event-stream: {}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/match:
    post:
      operationId: match
      summary: Finds hosts that fit, and holds nothing
      requestBody:
        content:
          application/json:
            example: {cpu: 2, memory: 4Gi, for: 4h}
            schema:
              allOf: [{$ref: "#/components/schemas/Request"}, {$ref: "#/components/schemas/Body"}]
              properties:
                all: {type: boolean, description: List every host that fits}
      responses:
        "200":
          description: The hosts, or a refusal
          content:
            application/json:
              schema: {oneOf: [{$ref: "#/components/schemas/Grant"}, {$ref: "#/components/schemas/Refusal"}]}
        default: {$ref: "#/components/responses/Failure"}
  /v1/explain:
    post:
      operationId: explain
      summary: Why one host would grant or refuse
      requestBody:
        content:
          application/json:
            example: {host: n1, cpu: 2}
            schema:
              allOf: [{$ref: "#/components/schemas/Request"}, {$ref: "#/components/schemas/Body"}]
              required: [host]
              properties:
                host: {type: string, description: HOST or SITE/HOST}
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/calendar:
    get:
      operationId: calendar
      summary: What can be promised from each hour of the coming week, and what is booked
      parameters:
        - {name: cpu, in: query, schema: {type: string}, description: "What a host must have to count. By default 0.1 cores."}
        - {name: memory, in: query, schema: {type: string}}
        - {name: for, in: query, schema: {type: string, default: 1h}}
        - {name: next_hour_in, in: query, schema: {type: string}, description: "The time until the second row, such as 600s. By default that is on the hour in UTC."}
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Calendar"}}}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: calendarOfRequest
      summary: The same for any request that has no start and no deadline
      requestBody:
        content:
          application/json:
            example: {cpu: 2, memory: 4Gi, for: 10h, availability: 0.99}
            schema:
              allOf: [{$ref: "#/components/schemas/Request"}, {$ref: "#/components/schemas/Body"}]
              properties:
                next_hour_in: {$ref: "#/components/schemas/Time"}
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Calendar"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/lease:
    post:
      operationId: lease
      summary: Holds capacity
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {id: nightly, cpu: 2, memory: 4294967296, seconds: 14400}
            schema:
              allOf: [{$ref: "#/components/schemas/Request"}, {$ref: "#/components/schemas/Body"}]
              properties:
                id: {type: string, description: Asking again with it returns the same lease}
                cgroup: {type: string, description: Where your processes will run}
      responses:
        "200": {description: Granted, content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}}
        "409": {$ref: "#/components/responses/Refused"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/renew:
    post:
      operationId: renew
      summary: Asks for a new promise from now. What is left out stays as it was.
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {id: nightly, cpu: 3}
            schema:
              allOf: [{$ref: "#/components/schemas/Demand"}, {$ref: "#/components/schemas/Body"}]
              required: [id]
              properties:
                id: {type: string}
                cgroup: {type: string}
      responses:
        "200": {description: Granted, content: {application/json: {schema: {$ref: "#/components/schemas/Grant"}}}}
        "409": {$ref: "#/components/responses/Refused"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/release:
    post:
      operationId: release
      summary: Gives a lease back. Doing so twice does no harm.
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {id: nightly}
            schema:
              allOf: [{$ref: "#/components/schemas/Named"}, {$ref: "#/components/schemas/Timeout"}]
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Released"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/submit:
    post:
      operationId: submit
      summary: Queues a job at this scheduler
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {id: greeting, command: [echo, hello], memory: 64Mi}
            schema: {$ref: "#/components/schemas/JobOrder"}
      responses:
        "200": {description: Stored, content: {application/json: {schema: {$ref: "#/components/schemas/Submitted"}}}}
        "409": {$ref: "#/components/responses/NotPromised"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/estimate:
    post:
      operationId: estimate
      summary: Tells when a job with `by` would be done, and stores nothing
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {command: [./shard], array: 4, work: 10s, by: +1d, memory: 64Mi}
            schema: {$ref: "#/components/schemas/JobOrder"}
      responses:
        "200": {description: It could be promised, content: {application/json: {schema: {$ref: "#/components/schemas/Estimate"}}}}
        "409": {$ref: "#/components/responses/NotPromised"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/run:
    post:
      operationId: run
      summary: Starts a job now and streams its output. If the reader leaves, the job is cancelled.
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {command: [cat], stdin: hello, memory: 64Mi}
            schema:
              allOf: [{$ref: "#/components/schemas/JobOrder"}]
              properties:
                stdin: {type: string}
                stream: {$ref: "#/components/schemas/Stream"}
                format: {enum: [events, text], default: events}
      responses:
        "200": {$ref: "#/components/responses/Output"}
        "409": {$ref: "#/components/responses/Refused"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/jobs:
    get:
      operationId: jobs
      summary: This scheduler's jobs, oldest first; or one, whose runs are then filtered and paged
      parameters:
        - {name: id, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/owner"
        - {name: all, in: query, schema: {type: boolean}, description: "Everyone's; only admins see their commands"}
        - {name: state, in: query, schema: {enum: [queued, running, done, failed, cancelled]}}
        - {name: search, in: query, schema: {type: string}, description: "Part of a job's id, owner, name or command, or of a run's host"}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Jobs"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/wait:
    get:
      operationId: wait
      summary: Waits until a job has ended
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/owner"
        - {name: timeout, in: query, schema: {type: string, default: 1m}, description: How long to wait}
      responses:
        "200": {description: It has ended, content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
        "202": {description: Not yet, content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/logs:
    get:
      operationId: logs
      summary: A job's output
      security: [{token: [user]}]
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/owner"
        - {name: follow, in: query, schema: {type: boolean}, description: Go on until the job has ended}
        - {name: task, in: query, schema: {type: integer}}
        - {name: rank, in: query, schema: {type: integer}}
        - {name: stream, in: query, schema: {$ref: "#/components/schemas/Stream"}}
        - {name: format, in: query, schema: {enum: [text, events], default: text}}
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {$ref: "#/components/responses/Output"}
        "206":
          description: The same, but some of the output could not be kept
          headers:
            Ogive-Output-Lost: {schema: {type: integer}, description: The bytes that are missing}
        default: {$ref: "#/components/responses/Failure"}
  /v1/cancel:
    post:
      operationId: cancel
      summary: Ends a job, and waits up to 7 s for that
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {id: greeting}
            schema: {$ref: "#/components/schemas/Named"}
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Cancelled"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/cancel/all:
    post:
      operationId: cancelAll
      summary: Ends all of one owner's jobs at this scheduler, but for the replicas of services
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {}
            schema:
              type: object
              properties:
                owner: {type: string, description: "For an admin: USER@SITE"}
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [ok, cancelled]
                properties: {ok: {const: true}, cancelled: {type: integer, description: How many jobs had not ended}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/requeue:
    post:
      operationId: requeue
      summary: Queues a job's running tasks again, or all the tasks of a job that has ended
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {id: greeting, failed: true}
            schema:
              allOf: [{$ref: "#/components/schemas/Named"}]
              properties:
                failed: {type: boolean, description: Only the tasks that failed or were cancelled}
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                required: [ok, id, requeued]
                properties: {ok: {const: true}, id: {type: string}, requeued: {type: integer, description: How many tasks}}
        "409": {$ref: "#/components/responses/Failure"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/upload:
    put:
      operationId: upload
      summary: Stores one file, or the files of an archive, for the `inputs` of jobs
      security: [{token: [user]}]
      parameters:
        - {name: name, in: query, schema: {type: string}, example: data.csv, description: "The file's path in the job's folder. Without it, the body is an archive."}
        - {name: executable, in: query, schema: {type: boolean}}
        - $ref: "#/components/parameters/timeout"
      requestBody:
        description: Of any length. An archive is a zip, or a tar that may be compressed with gzip, bzip2, xz or zstd.
        content: {application/octet-stream: {}}
      responses:
        "200": {description: Stored, content: {application/json: {schema: {$ref: "#/components/schemas/Uploaded"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/files:
    get:
      operationId: files
      summary: The files that a job created or changed, by task and path
      security: [{token: [user]}]
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/owner"
        - {name: task, in: query, schema: {type: integer}}
        - {name: rank, in: query, schema: {type: integer}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Files"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/fetch:
    get:
      operationId: fetch
      summary: One of a job's files, or an archive of them all
      security: [{token: [user]}]
      parameters:
        - $ref: "#/components/parameters/job"
        - $ref: "#/components/parameters/owner"
        - {name: task, in: query, schema: {type: integer}}
        - {name: rank, in: query, schema: {type: integer}}
        - {name: path, in: query, schema: {type: string}, description: "One file, as /v1/files lists it. An array's needs `task`."}
        - {name: format, in: query, schema: {enum: [tar, tar.gz, zip], default: tar}}
        - {name: flat, in: query, schema: {type: boolean}, description: Make no folder for each task}
        - $ref: "#/components/parameters/timeout"
      responses:
        "200":
          description: A failure on the way closes the connection before the body has ended.
          headers:
            Ogive-Complete: {schema: {type: boolean}, description: "As `complete` in /v1/files"}
          content: {application/octet-stream: {}, application/x-tar: {}, application/gzip: {}, application/zip: {}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/purge:
    post:
      operationId: purge
      summary: Deletes the files and output of a job that has ended
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {id: greeting}
            schema:
              allOf: [{$ref: "#/components/schemas/Timeout"}]
              properties:
                id: {type: string}
                owner: {type: string}
                uploads: {type: boolean, description: "In place of a job: inputs that were sent, and that no job uses"}
      responses:
        "200": {description: Done, content: {application/json: {schema: {required: [ok]}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/drain:
    post:
      operationId: drain
      summary: Has hosts grant nothing more, from now or from a time
      security: [{token: [admin]}]
      requestBody:
        content:
          application/json:
            example: {host: n1, reason: new disks, at: +6h, deadline: +8h}
            schema:
              allOf: [{$ref: "#/components/schemas/DrainedHosts"}]
              properties:
                at: {$ref: "#/components/schemas/Moment", description: Until then they grant what ends in time}
                deadline: {$ref: "#/components/schemas/Moment", description: What is left then is moved or ended}
      responses:
        "200": {$ref: "#/components/responses/Drained"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/undrain:
    post:
      operationId: undrain
      summary: Has them take leases again
      security: [{token: [admin]}]
      requestBody:
        content:
          application/json:
            example: {host: n1}
            schema: {$ref: "#/components/schemas/DrainedHosts"}
      responses:
        "200": {$ref: "#/components/responses/Drained"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/forget:
    post:
      operationId: forget
      summary: Takes a suspect or lost host off its site's lists
      security: [{token: [admin]}]
      requestBody:
        content:
          application/json:
            example: {host: n1}
            schema: {$ref: "#/components/schemas/OneHost"}
      responses:
        "200": {$ref: "#/components/responses/HostChanged"}
        "409": {$ref: "#/components/responses/Failure"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/invite:
    post:
      operationId: invite
      summary: Makes the token with which a machine, a person or another organisation joins this scheduler's site
      security: [{token: [admin]}]
      requestBody:
        content:
          application/json:
            example: {kind: host, uses: 20}
            schema:
              required: [kind]
              properties:
                kind: {enum: [host, user, gateway, scheduler, peer]}
                name: {type: string, description: "The person, or the peer's site. A machine may choose its own."}
                role: {enum: [viewer, user, admin]}
                uses: {type: integer, default: 1}
                for: {type: [string, number], default: 1h}
                again: {type: boolean, description: Adds a key to a name that is in use.}
                timeout: {type: [string, number]}
      responses:
        "200":
          description: The token is shown only this once.
          content:
            application/json:
              schema:
                required: [id, token, command]
                properties: {id: {type: string}, token: {type: string}, command: {type: string}}
        "409": {$ref: "#/components/responses/Failure"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/invitations:
    get:
      operationId: invitations
      summary: Lists the invitations that are open
      security: [{token: [admin]}]
      parameters:
        - {name: timeout, in: query, schema: {type: string}}
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                required: [invitations]
                properties:
                  invitations: {type: array, items: {required: [id, site, role, name, by, uses, seconds_left]}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/revoke:
    post:
      operationId: revoke
      summary: Shuts a machine, a person or a peer out of this scheduler's site, or withdraws an invitation
      security: [{token: [admin]}]
      requestBody:
        content:
          application/json:
            example: {kind: host, name: n7}
            schema:
              required: [kind, name]
              properties:
                kind: {enum: [host, user, gateway, scheduler, peer, invitation]}
                name: {type: string, description: "For an invitation, its id."}
                force: {type: boolean, description: Revokes a name that the site has never seen.}
                timeout: {type: [string, number]}
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema: {required: [site, revoked, name]}
        "409": {$ref: "#/components/responses/Failure"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/batch:
    post:
      operationId: batch
      summary: Plans a bag of tasks over the hosts, and starts it as one job. It does not wait for the end.
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {tasks: [{work: 60, command: echo a}, {work: 5m, command: echo b}], dry_run: true}
            schema:
              allOf:
                - $ref: "#/components/schemas/Demand"
                - $ref: "#/components/schemas/Labels"
                - $ref: "#/components/schemas/Handling"
              required: [tasks]
              properties:
                tasks:
                  type: array
                  items:
                    required: [work]
                    properties:
                      work: {$ref: "#/components/schemas/Time"}
                      command: {type: string, description: For sh}
                      argument: {type: string, description: Added to the batch's command}
                      inputs: {type: string, description: "What /v1/upload answered, besides the batch's inputs"}
                site: {type: string}
                proven: {type: boolean}
                policy: {enum: [ogive, morc, minmin, minmin_sorted]}
                input_per_work: {$ref: "#/components/schemas/Bytes"}
                dry_run: {type: boolean, description: "Only plans, which a viewer may ask for; or with `by`, only estimates."}
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}}
        "409": {$ref: "#/components/responses/NotPromised"}
        default: {$ref: "#/components/responses/Failure"}
  /v1/forecast:
    get:
      operationId: forecast
      summary: What a host will use beside Ogive's leases. The scheduler fits one at a time.
      parameters:
        - $ref: "#/components/parameters/oneHost"
        - $ref: "#/components/parameters/site"
        - {name: resource, in: query, schema: {enum: [cpu, memory, disk, network], default: cpu}}
        - {name: horizon, in: query, schema: {type: string, default: "12"}, description: "Steps, or a duration"}
        - {name: step, in: query, schema: {type: string}, example: 6h, description: Average to longer steps first}
        - {name: method, in: query, schema: {type: string, default: ogive}}
        - {name: level, in: query, schema: {type: string, default: 95%}, description: What the interval should hold}
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Forecast"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/service/list:
    get:
      operationId: serviceList
      summary: This scheduler's services, by owner and name
      parameters:
        - {name: all, in: query, schema: {type: boolean}, description: Everyone's}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Services"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/service/show:
    get:
      operationId: serviceShow
      summary: A service with its replicas and decisions
      parameters:
        - {name: name, in: query, required: true, schema: {type: string}, example: web}
        - {name: endpoints, in: query, schema: {type: boolean}, description: "Only those, for Prometheus' http_sd_configs"}
        - $ref: "#/components/parameters/owner"
        - $ref: "#/components/parameters/timeout"
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema: {oneOf: [{$ref: "#/components/schemas/Service"}, {type: array, items: {required: [targets]}}]}
        default: {$ref: "#/components/responses/Failure"}
  /v1/service/apply:
    post:
      operationId: serviceApply
      summary: Starts a service, or changes it
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {spec: {name: web, command: [sleep, "600"], cpu: 0.1, replicas: 0}}
            schema:
              allOf: [{$ref: "#/components/schemas/Timeout"}]
              properties:
                spec: {type: [object, string], description: "The keys of a service's file, or its text"}
                template: {type: string, description: "One from the catalog, in place of spec"}
                name: {type: string, description: In place of the spec's}
                wait: {$ref: "#/components/schemas/Time", description: How long to wait for it to be ready}
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/ServiceChanged"}}}}
        "202": {description: Not ready yet, content: {application/json: {schema: {$ref: "#/components/schemas/ServiceChanged"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/service/scale:
    post:
      operationId: serviceScale
      summary: Changes its bounds, until it is next applied
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {name: web, min: 2, max: 20}
            schema:
              allOf: [{$ref: "#/components/schemas/OneService"}]
              properties:
                replicas: {type: integer}
                min: {type: integer}
                max: {type: integer}
                cpu: {$ref: "#/components/schemas/Cores"}
                wait: {$ref: "#/components/schemas/Time", description: How long to wait for it to be ready}
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/ServiceChanged"}}}}
        "202": {description: Not ready yet, content: {application/json: {schema: {$ref: "#/components/schemas/ServiceChanged"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/service/report:
    post:
      operationId: serviceReport
      summary: Tells its scaler its load
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {name: web, rate: 120, latency: 80ms}
            schema:
              allOf: [{$ref: "#/components/schemas/OneService"}]
              properties:
                rate: {type: [number, string]}
                latency: {$ref: "#/components/schemas/Time"}
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/ServiceChanged"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/service/delete:
    post:
      operationId: serviceDelete
      summary: Stops it and forgets it, and waits up to 7 s for that
      security: [{token: [user]}]
      requestBody:
        content:
          application/json:
            example: {name: web}
            schema:
              allOf: [{$ref: "#/components/schemas/OneService"}]
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/ServiceChanged"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/catalog:
    get:
      operationId: catalog
      summary: This scheduler's templates, without their text
      parameters:
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Catalog"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/catalog/show:
    get:
      operationId: catalogShow
      summary: One template, with its text
      parameters:
        - {name: name, in: query, required: true, schema: {type: string}, example: small}
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Template"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/catalog/add:
    post:
      operationId: catalogAdd
      summary: Stores a template at this scheduler, or replaces it
      security: [{token: [admin]}]
      requestBody:
        content:
          application/json:
            example: {name: small, text: "cpu: 1"}
            schema:
              allOf: [{$ref: "#/components/schemas/Timeout"}]
              required: [name, text]
              properties:
                name: {type: string}
                text: {type: string, description: A request file or a service file}
                service: {type: boolean, description: It is a service file}
                description: {type: string}
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/CatalogChanged"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/catalog/remove:
    post:
      operationId: catalogRemove
      summary: Removes a template from this scheduler
      security: [{token: [admin]}]
      requestBody:
        content:
          application/json:
            example: {name: small}
            schema:
              allOf: [{$ref: "#/components/schemas/Timeout"}]
              required: [name]
              properties: {name: {type: string}}
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/CatalogChanged"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/usage:
    get:
      operationId: usage
      summary: What each user and each site holds at each gateway, beside their quotas
      parameters:
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Usage"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/report:
    get:
      operationId: report
      summary: Who used how much CPU on which hosts, and what was idle, in whole days of UTC
      parameters:
        - {name: since, in: query, schema: {type: string, default: 30d}, description: "A date such as 2027-01-04, or how long ago"}
        - {name: until, in: query, schema: {type: string}, description: The last day. By default today.}
        - {name: by, in: query, schema: {type: string, enum: [user, site, host, day], default: user}}
        - {name: host, in: query, schema: {type: string}}
        - {name: csv, in: query, schema: {type: boolean, default: false}}
        - $ref: "#/components/parameters/site"
        - $ref: "#/components/parameters/timeout"
      responses:
        "200":
          description: Done
          content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}, text/csv: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/activity:
    get:
      operationId: activity
      summary: Who asked this scheduler to change what, the newest first
      parameters:
        - {name: user, in: query, schema: {type: string}, description: USER or USER@SITE}
        - {name: last, in: query, schema: {type: integer, minimum: 1, default: 50}}
        - {name: before, in: query, schema: {type: integer}, description: "Only lower numbers, for the next page; 0 is no limit"}
        - $ref: "#/components/parameters/timeout"
      responses:
        "200": {description: Done, content: {application/json: {schema: {$ref: "#/components/schemas/Activity"}}}}
        default: {$ref: "#/components/responses/Failure"}
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: From `ogive token issue`. A route that names a role needs at least that one; any other is open to viewers.
  parameters:
    site: {name: site, in: query, schema: {type: string}, description: Only this site}
    host: {name: host, in: query, schema: {type: string}, description: Only this host}
    oneHost: {name: host, in: query, required: true, schema: {type: string}, example: n1, description: HOST or SITE/HOST}
    job: {name: id, in: query, required: true, schema: {type: string}, example: greeting}
    owner: {name: owner, in: query, schema: {type: string}, description: "USER@SITE, if it is not yours"}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1}, description: Most rows; by default all}
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0}, description: Rows to skip}
    after: {name: after, in: query, schema: {type: string}, description: The `next` of the page before}
    timeout: {name: timeout, in: query, schema: {type: string, default: 10s}, description: How long the scheduler may take}
  responses:
    Failure:
      description: >-
        400 bad input, 401 no good token, 403 not allowed, 404 no such host, site, lease or job, 409 a reused id,
        410 purged, 429 a limit, 507 no room in the store, 503 a host or site did not answer, 504 the scheduler did not
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
    NotPromised:
      description: No host has room, or the job would not be done in time
      content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Estimate"}, {$ref: "#/components/schemas/Refusal"}, {$ref: "#/components/schemas/Failure"}]}}}
    Refused:
      description: Refused, or the id is that of another request
      content:
        application/json:
          schema: {oneOf: [{$ref: "#/components/schemas/Refusal"}, {$ref: "#/components/schemas/Failure"}]}
    HostChanged:
      description: Done
      content:
        application/json:
          schema:
            required: [ok, site, host]
            properties: {ok: {const: true}, site: {type: string}, host: {type: string}}
    Drained:
      description: Done. If only some of the hosts answered, the status is 503, and `hosts` has each one's `error`.
      content:
        application/json:
          schema:
            required: [ok, drained, at, deadline, hosts]
            properties:
              ok: {const: true}
              site: {type: string, description: "With `host`, if there is only one"}
              host: {type: string}
              drained: {type: boolean}
              at: {$ref: "#/components/schemas/Text"}
              deadline: {$ref: "#/components/schemas/Text"}
              hosts: {type: array, items: {required: [site, host, error]}}
    Output:
      description: >-
        As text, the bytes that the job wrote. As events, `output` (index, round, rank, stream, offset, and text or
        base64), `note` (what is missing), and at last `end` (the job) or `failure`.
      content: {text/plain: {}, text/event-stream: {}}
  schemas:
    Cores: {type: [number, string], examples: [8, 500m]}
    Bytes: {type: [number, string], examples: [17179869184, 16Gi, 16Gi@100%]}
    Share: {type: [number, string], examples: [0.95, 95%]}
    Time: {type: [number, string], examples: [14400, 4h]}
    Moment: {type: string, examples: [+6h, "21:00Z", "2027-01-04T22:00+01:00"]}
    Pairs: {type: [object, array, string], examples: [{zone: east}, [zone=east]]}
    Words: {type: array, items: {type: string}}
    Figure: {type: [number, "null"]}
    Text: {type: [string, "null"]}
    Stream: {enum: [stdout, stderr], description: Only this one; by default both}
    HostState: {enum: [up, drained, suspect, lost]}
    Timeout:
      type: object
      properties:
        timeout: {$ref: "#/components/schemas/Time"}
    Body:
      allOf: [{$ref: "#/components/schemas/Timeout"}]
      properties:
        request: {type: object, description: "More keys of this body, as when an answer's `request` is sent back"}
    Named:
      type: object
      required: [id]
      properties:
        id: {type: string}
        owner: {type: string, description: "For an admin: USER@SITE"}
    OneHost:
      allOf: [{$ref: "#/components/schemas/Timeout"}]
      required: [host]
      properties:
        host: {type: string, description: HOST or SITE/HOST}
        site: {type: string}
    DrainedHosts:
      allOf: [{$ref: "#/components/schemas/Timeout"}]
      anyOf: [{required: [host]}, {required: [hosts]}]
      properties:
        host: {type: string, description: "HOST, SITE/HOST or a range such as node[01-20]"}
        hosts: {$ref: "#/components/schemas/Words", description: More of the same}
        site: {type: string}
        reason: {type: string}
    Demand:
      type: object
      properties:
        cpu: {$ref: "#/components/schemas/Cores"}
        memory: {$ref: "#/components/schemas/Bytes"}
        disk: {$ref: "#/components/schemas/Bytes"}
        network: {type: [number, string], examples: [1000000000, 1Gbit]}
        gpu: {type: integer}
        gpus: {type: integer, description: The same as gpu}
        rho: {$ref: "#/components/schemas/Share"}
        availability: {$ref: "#/components/schemas/Share"}
        tolerance: {$ref: "#/components/schemas/Share"}
        for: {$ref: "#/components/schemas/Time"}
        seconds: {$ref: "#/components/schemas/Time", description: The same as for}
        cpu_availability: {$ref: "#/components/schemas/Share"}
        memory_availability: {$ref: "#/components/schemas/Share"}
        disk_availability: {$ref: "#/components/schemas/Share"}
        network_availability: {$ref: "#/components/schemas/Share"}
    Labels:
      type: object
      properties:
        labels: {$ref: "#/components/schemas/Pairs"}
        label: {$ref: "#/components/schemas/Pairs", description: The same as labels}
    Implementation:
      allOf: [{$ref: "#/components/schemas/Demand"}, {$ref: "#/components/schemas/Labels"}]
      required: [name]
      properties:
        name: {type: string}
        command: {$ref: "#/components/schemas/Words"}
    Request:
      allOf: [{$ref: "#/components/schemas/Demand"}, {$ref: "#/components/schemas/Labels"}]
      properties:
        count: {type: integer, minimum: 1, maximum: 1000}
        site: {$ref: "#/components/schemas/Text"}
        proven: {type: boolean}
        policy: {type: string}
        template: {type: string, description: A request from the catalog. The other keys override it.}
        implementation: {type: string, description: Only this one of the template's}
        implementations: {type: array, maxItems: 8, items: {$ref: "#/components/schemas/Implementation"}}
        full_amounts: {type: object, description: "Ignored, so that a counter-offer can be sent back"}
        start: {type: string, description: "When it begins, with a zone or as an offset", examples: ["2027-01-04T22:00+01:00", "21:00Z", +6h]}
        starts_in: {$ref: "#/components/schemas/Time", description: "The same as an offset, as answers give it"}
        phases:
          type: array
          maxItems: 6
          description: Amounts that vary over a lease. Each phase has `for` and any of cpu, memory, disk and network.
          items: {$ref: "#/components/schemas/Demand"}
        deadline: {$ref: "#/components/schemas/Time"}
        work: {$ref: "#/components/schemas/Time"}
        input_size: {$ref: "#/components/schemas/Bytes"}
        input_from: {type: string}
    Handling:
      allOf: [{$ref: "#/components/schemas/Body"}]
      properties:
        id: {type: string, description: Submitting again under it makes no second job}
        command: {$ref: "#/components/schemas/Words"}
        env: {$ref: "#/components/schemas/Pairs"}
        inputs: {type: string, description: "What /v1/upload answered: files for the job's folder"}
        out: {$ref: "#/components/schemas/Words", description: Patterns of the only results to keep}
        checkpoint: {type: string, description: "A path in the job's folder, which is saved for its next round"}
        checkpoint_every: {$ref: "#/components/schemas/Time"}
        workdir: {type: string}
        image: {type: string, description: "A reference such as python:3.12, or an image file among the inputs or on the host"}
        retries: {type: integer}
        wait: {$ref: "#/components/schemas/Time", description: How long it may be queued}
        name: {type: string}
        priority: {type: integer, description: "Of your own waiting jobs, the higher starts first"}
        after: {type: array, items: {type: string}, description: Jobs of yours that must succeed first}
        after_any: {type: array, items: {type: string}, description: Jobs of yours that must end first}
        by: {type: string, description: "Refuses it unless it is 95% sure to be done by then, like +6h or 2027-01-04T08:00Z. It needs `work`."}
        idempotent: {type: boolean, description: It starts again soon after its host goes silent}
    Eta:
      type: [object, "null"]
      required: [start, likely, promised]
      description: In seconds from now. Each is null where it is not known.
    Estimate:
      required: [ok, eta, tasks]
      properties:
        eta: {$ref: "#/components/schemas/Eta"}
        tasks: {type: integer, description: How many of them can be promised in time}
    JobOrder:
      allOf: [{$ref: "#/components/schemas/Request"}, {$ref: "#/components/schemas/Handling"}]
      properties:
        array: {type: [integer, string], examples: [10, 5-9, "1,3,5-9:2%4"]}
    Failure:
      type: object
      required: [ok, error]
      properties:
        ok: {const: false}
        error: {type: string}
        id: {type: string, description: Of a lease that may exist all the same}
    Listing:
      type: object
      properties:
        unreachable: {$ref: "#/components/schemas/Words", description: Sites that are left out}
        rows: {type: integer, description: "With paging: how many there are in all"}
        next: {$ref: "#/components/schemas/Text", description: "With paging: for `after`, or null on the last page"}
    Caller:
      type: object
      required: [user, site, role, owner, token, expires, scheduler, version]
      properties:
        user: {type: string}
        site: {type: string}
        role: {enum: [viewer, user, admin]}
        owner: {type: string}
        token: {type: string, description: Its id}
        expires: {$ref: "#/components/schemas/Text"}
        scheduler: {$ref: "#/components/schemas/Scheduler"}
        version: {type: string}
    Scheduler:
      type: object
      required: [site, name]
      properties: {site: {type: string}, name: {type: string}}
    Place:
      type: object
      required: [site, host]
      properties: {site: {type: string}, host: {type: string}}
    Hosts:
      allOf: [{$ref: "#/components/schemas/Listing"}]
      required: [hosts, unreachable]
      properties:
        hosts:
          type: array
          items:
            allOf: [{$ref: "#/components/schemas/Place"}]
            required: [state, cpu_total, cpu_free, mem_total, mem_free, labels]
            properties:
              state: {$ref: "#/components/schemas/HostState"}
              cpu_total: {$ref: "#/components/schemas/Figure"}
              cpu_free: {$ref: "#/components/schemas/Figure"}
              mem_total: {$ref: "#/components/schemas/Figure"}
              mem_free: {$ref: "#/components/schemas/Figure"}
              gpus_total: {type: integer}
              gpus_free: {type: integer, description: Neither leased nor in use}
              gpus_used: {type: integer, description: "Not leased, but in use by others or driving a display"}
              gpus_unmeasured: {type: integer, description: Not granted because their use is unknown}
              runtime: {type: [string, "null"], description: "What runs images: apptainer or podman"}
              labels: {type: object}
              group: {$ref: "#/components/schemas/Figure"}
              closed: {$ref: "#/components/schemas/Text", description: Why it grants nothing}
              closes: {$ref: "#/components/schemas/Text", description: "When its opening hours end, or its drain begins"}
              opens: {$ref: "#/components/schemas/Text", description: "When its opening hours begin, or its pause ends"}
              empty_by: {$ref: "#/components/schemas/Text", description: The deadline of its drain}
              history_seconds: {type: number}
              age_seconds: {type: number}
    LeaseRows:
      type: array
      items:
        allOf: [{$ref: "#/components/schemas/Place"}]
        required: [id, owner, cpu, memory, gpus, seconds_left, state, verdict]
        properties:
          id: {type: string}
          owner: {type: string}
          cpu: {type: number}
          memory: {type: number}
          gpus: {type: integer}
          availability: {type: number}
          seconds_left: {type: number, description: Until it ends}
          starts_in: {type: number, description: "Seconds, and 0 once it has started"}
          unlikely: {type: [string, "null"], description: "Before it starts, the reason for which its promise has become unlikely"}
          state: {type: string}
          host_silent: {type: boolean, description: "Its host does not answer, so the state is the last that was heard"}
          for_job: {type: boolean, description: Releasing it stops the job or the replica that runs under it}
          verdict: {type: string}
          delivered: {$ref: "#/components/schemas/Figure"}
    Leases:
      allOf: [{$ref: "#/components/schemas/Listing"}]
      required: [leases, unreachable]
      properties:
        leases: {$ref: "#/components/schemas/LeaseRows"}
    Released:
      type: object
      required: [ok, id, leases]
      properties: {ok: {const: true}, id: {type: string}, leases: {$ref: "#/components/schemas/LeaseRows"}}
    Shape:
      type: [object, "null"]
      required: [ceiling, median, sustained_95, distribution]
      properties:
        ceiling: {type: number}
        median: {type: number}
        sustained_95: {type: number}
        distribution: {type: array, items: {properties: {free: {type: number}, share: {type: number}}}}
    Groups:
      allOf: [{$ref: "#/components/schemas/Listing"}]
      properties:
        groups:
          type: array
          items:
            required: [group, hosts, cpu, memory]
            properties:
              site: {type: string}
              region: {type: string}
              group: {type: integer}
              hosts: {type: integer}
              cpu: {$ref: "#/components/schemas/Shape"}
              memory: {$ref: "#/components/schemas/Shape"}
        types: {type: array, items: {required: [hardware_type, hosts, watts, index]}}
    Status:
      type: object
      required: [scheduler, peers, sites, unreachable, parents, children, regions]
      properties:
        scheduler: {$ref: "#/components/schemas/Scheduler"}
        peers: {type: array, items: {$ref: "#/components/schemas/Scheduler"}}
        children: {type: array, items: {$ref: "#/components/schemas/Scheduler"}}
        parents: {type: array, items: {required: [site, name, region, connected]}}
        sites: {type: array, items: {required: [site, gateway, state, hosts, groups, hops, age_seconds]}}
        regions: {type: array, items: {required: [region, scheduler, state, height, gateways, hosts]}}
        edges:
          type: array
          description: Pairs of sites whose schedulers are connected, as far as this one knows.
          items: {type: array, items: {type: string}, minItems: 2, maxItems: 2}
        alerts: {type: array, items: {required: [name, severity, site, subject, count, text]}}
    Tally:
      type: object
      required: [kept, broken, evicted, unknown, confidence, unknown_share, promised, delivered, by_duration]
    Scope:
      type: object
      required: [target_confidence, leases, shadows]
      properties:
        site: {type: string}
        host: {type: string}
        leases: {$ref: "#/components/schemas/Tally"}
        shadows: {$ref: "#/components/schemas/Tally"}
    Audit:
      allOf: [{$ref: "#/components/schemas/Leases"}]
      required: [total, sites, hosts]
      properties:
        finishes: {required: [kept, broken, unknown], description: Jobs with `by` at this scheduler}
        total: {$ref: "#/components/schemas/Scope"}
        sites: {type: array, items: {$ref: "#/components/schemas/Scope"}}
        hosts: {type: array, items: {$ref: "#/components/schemas/Scope"}}
    Series:
      type: [array, "null"]
      items: {$ref: "#/components/schemas/Figure"}
      description: Oldest first, and null in a gap. It is the mean of CPU and network, and the least of memory and disk.
    History:
      allOf: [{$ref: "#/components/schemas/Place"}]
      required: [start, step_seconds, slot_seconds, cpu_total, cpu_free, mem_total, mem_free]
      properties:
        start: {$ref: "#/components/schemas/Figure", description: "Of the first step, in seconds since 1970"}
        step_seconds: {type: integer}
        slot_seconds: {type: integer}
        cpu_free: {$ref: "#/components/schemas/Series"}
        mem_free: {$ref: "#/components/schemas/Series"}
        disk_free: {$ref: "#/components/schemas/Series"}
        network_free: {$ref: "#/components/schemas/Series"}
    Grant:
      type: object
      required: [ok, request, hosts]
      properties:
        ok: {const: true}
        id: {type: string}
        request: {$ref: "#/components/schemas/Request"}
        implementation: {type: string}
        hosts: {type: array, items: {allOf: [{$ref: "#/components/schemas/Place"}], required: [proven]}}
        starts_in: {type: number}
        plan: {type: object, description: For a task with a deadline}
    Refusal:
      type: object
      required: [ok, request, reasons, unreachable, counter_offer]
      properties:
        ok: {const: false}
        request: {$ref: "#/components/schemas/Request"}
        reasons: {type: object, additionalProperties: {type: integer}, description: Hosts by what kept them out}
        unreachable: {$ref: "#/components/schemas/Words"}
        counter_offer: {oneOf: [{type: "null"}, {$ref: "#/components/schemas/Request"}]}
        later:
          type: [object, "null"]
          description: The earliest start at which all of it would be granted. Its site is null if that takes several.
          required: [site, starts_in]
          properties:
            site: {type: [string, "null"]}
            starts_in: {type: number}
    Calendar:
      type: object
      required: [hours, request, silent_hosts, estimated_hosts, unreachable]
      properties:
        hours:
          type: array
          items:
            type: object
            required: [starts_in, hosts, cpu, booked_cpu]
            properties:
              starts_in: {type: number}
              hosts: {type: integer, description: Those that would grant the request from then on}
              cpu: {type: number, description: All that those could promise on its terms}
              booked_cpu: {type: number, description: The most that leases take at once in that hour}
        request: {$ref: "#/components/schemas/Request"}
        silent_hosts: {type: integer, description: "They did not answer, and count for nothing"}
        estimated_hosts: {type: integer, description: "At a large site, those that a sample stands for"}
        unreachable: {$ref: "#/components/schemas/Words"}
    Explanation:
      allOf: [{$ref: "#/components/schemas/Place"}]
      required: [state, request, fits, reason]
      properties:
        fits: {type: boolean}
        reason: {$ref: "#/components/schemas/Text"}
        limiting: {$ref: "#/components/schemas/Text"}
        resources: {type: object, additionalProperties: {required: [asked, total, free_now, quote, leased, room]}}
        gpus: {type: object, required: [asked, total, free_now, quote, leased, room, devices], description: For a request with GPUs}
        leases: {$ref: "#/components/schemas/LeaseRows"}
        policy: {type: object}
    Submitted:
      type: object
      required: [ok, id, request]
      properties: {ok: {const: true}, id: {type: string}, request: {$ref: "#/components/schemas/Request"}}
    JobState: {enum: [queued, running, done, failed, cancelled]}
    Job:
      type: object
      required: [id, owner, state, command, request, hosts, tasks, submitted, status, cause, reason]
      properties:
        id: {type: string}
        owner: {type: string}
        state: {$ref: "#/components/schemas/JobState"}
        command: {$ref: "#/components/schemas/Words"}
        request: {$ref: "#/components/schemas/Request"}
        hosts: {type: array, items: {$ref: "#/components/schemas/Place"}}
        status: {$ref: "#/components/schemas/Figure"}
        cause: {$ref: "#/components/schemas/Text"}
        reason: {$ref: "#/components/schemas/Text"}
        host_silent: {type: boolean, description: "One of its hosts does not answer, so the state is the last that was heard"}
        frozen:
          enum: [null, paused, off_hours, console, battery, memory_pressure, io_pressure, gpu_in_use]
          description: Why its host has frozen it for the owner's sake
        name: {$ref: "#/components/schemas/Text"}
        priority: {type: integer}
        idempotent: {type: boolean}
        work: {$ref: "#/components/schemas/Figure"}
        eta: {$ref: "#/components/schemas/Eta"}
        promise: {type: [object, "null"], required: [by, time, verdict]}
        after: {type: array, items: {required: [id, any_ending]}}
        most_running: {$ref: "#/components/schemas/Figure"}
        waiting:
          type: [object, "null"]
          description: Null unless some of its tasks are queued
          properties:
            for: {enum: [room, turn, dependency, limit, retry, start]}
            ahead: {type: integer, description: The waiting jobs that come before it}
            first: {type: [object, "null"], description: "The id and owner of the first of those, or of its dependency"}
            reserved_hosts: {type: integer}
        failed_tasks: {type: array, items: {type: integer}, description: The lowest 1000 indexes of an array's failed tasks}
        stored: {required: [files, bytes, output_lost, purged], description: "Its results, and the bytes of output that were not kept"}
        runs: {type: array, items: {required: [index, round, rank, site, host, lease, state]}}
    Jobs:
      allOf: [{$ref: "#/components/schemas/Listing"}]
      required: [jobs, complete]
      properties:
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
    Uploaded:
      type: object
      required: [ok, inputs, files, bytes]
      properties:
        ok: {const: true}
        inputs: {type: string, description: For the key of that name in a job}
    Files:
      type: object
      required: [files, links, more, complete, purged]
      properties:
        files: {type: array, items: {required: [task, path, bytes, sha256]}}
        links: {type: array, items: {required: [task, path, target]}}
        more: {type: boolean, description: Rows past the limit are left out}
        complete: {type: boolean, description: "Every task has ended, and its results are stored"}
        purged: {type: boolean}
    Cancelled:
      type: object
      required: [ok, id, state]
      properties: {ok: {const: true}, id: {type: string}, state: {$ref: "#/components/schemas/JobState"}}
    Plan:
      type: object
      required: [ok]
      description: A batch that was under way with this id already has only ok and id.
      properties:
        ok: {const: true}
        id: {type: string}
        policy: {type: string}
        makespan: {type: number}
        lower_bound: {type: number}
        hosts: {type: array, items: {required: [site, host, speed, lanes, tasks, work, end]}}
        plan: {type: array, items: {required: [task, site, host, lane, end]}}
    Forecast:
      allOf: [{$ref: "#/components/schemas/Place"}]
      required: [forecast, order, weights]
      properties:
        forecast: {type: array, items: {type: number}}
        order: {type: array, items: {type: integer}, description: "ARIMA's p, d and q"}
        weights: {type: object}
    OneService:
      allOf: [{$ref: "#/components/schemas/Timeout"}]
      required: [name]
      properties:
        name: {type: string}
        owner: {type: string, description: "For an admin: USER@SITE"}
    Service:
      type: object
      required: [name, owner, state]
      properties: {name: {type: string}, owner: {type: string}, state: {type: string}}
    Services:
      allOf: [{$ref: "#/components/schemas/Listing"}]
      required: [services, complete]
      properties:
        services: {type: array, items: {$ref: "#/components/schemas/Service"}}
    ServiceChanged:
      type: object
      required: [ok, name, result]
      properties: {ok: {const: true}, name: {type: string}, result: {type: string}}
    Template:
      type: object
      required: [name, kind, description, author, changed]
      properties: {name: {type: string}, kind: {enum: [request, service]}, text: {type: string}}
    Catalog:
      type: object
      required: [templates]
      properties:
        templates: {type: array, items: {$ref: "#/components/schemas/Template"}}
    CatalogChanged:
      type: object
      required: [ok, name]
      properties: {ok: {const: true}, name: {type: string}}
    Holdings:
      type: object
      description: In a quota, null is no limit
      required: [cpu, memory, disk, network, gpus, leases]
      additionalProperties: {$ref: "#/components/schemas/Figure"}
    Usage:
      allOf: [{$ref: "#/components/schemas/Listing"}]
      required: [usage, unreachable]
      properties:
        usage:
          type: array
          items:
            required: [site, gateway, who, kind, held, idle, quota]
            properties:
              kind: {enum: [user, site]}
              held: {$ref: "#/components/schemas/Holdings"}
              idle: {$ref: "#/components/schemas/Holdings"}
              quota: {$ref: "#/components/schemas/Holdings"}
        storage:
          type: array
          description: What you have in this scheduler's file store; for an admin, everyone
          items: {required: [site, scheduler, who, bytes, quota]}
    CpuUse:
      type: object
      required: [jobs, cpu_seconds, leased_cpu_seconds, wasted_cpu_seconds]
      properties:
        name: {type: string, description: "USER@SITE, SITE, SITE/HOST or a date"}
        jobs: {type: integer, description: Commands started. Each task and each round counts.}
        cpu_seconds: {type: number}
        leased_cpu_seconds: {type: number}
        wasted_cpu_seconds: {type: number, description: Lost with evicted runs}
        promisable_cpu_seconds: {type: number, description: What hosts would have quoted for an hour at 95%}
        idle_cpu_seconds: {type: number, description: "What the hosts' own work left free. A user has none."}
        total_cpu_seconds: {type: number}
    Report:
      type: object
      required: [rows, total, by, since, until]
      properties:
        rows: {type: array, items: {$ref: "#/components/schemas/CpuUse"}}
        total: {$ref: "#/components/schemas/CpuUse"}
        by: {type: string}
        since: {type: string}
        until: {type: string}
        unreachable: {type: array, items: {type: string}}
    Activity:
      type: object
      required: [activity]
      properties:
        activity:
          type: array
          items:
            required: [number, time, user, role, action, subject, outcome, detail]
            properties: {number: {type: integer}, outcome: {enum: [done, refused, invalid, denied, failed]}}

import { describeError, type Log } from "../monitoring/log.js";
import type { Api } from "./context.js";

/** Logs the route's pattern and never the URL, whose path and query can hold what a user wrote. */
export function logRequests(app: Api, log: Log): void {
  app.use(async (exchange, next) => {
    const startedAt = performance.now();
    await next();
    const { status } = exchange.res;
    const level = status === 500 ? "error" : status > 500 ? "warn" : "debug";
    if (!log.isLevelEnabled(level)) return;
    const { token, operation, failure } = exchange.var;
    const { method, routePath: route } = exchange.req;
    const ms = Math.round((performance.now() - startedAt) * 10) / 10;
    const caller = token && { agent: token.agent, tokenId: token.id };
    log[level]({ method, route, operation, status, ms, ...caller, ...(failure && describeError(failure)) }, "request");
  });
}

//! The tools over the Model Context Protocol, on the standard streams.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use hyper::StatusCode;
use mirrorfuzz_suite::{Error, Result};
use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use super::Service;
use super::refusal::{Answer, Refusal};

/// Room for JSON-RPC around a request, so that one just too large is told the limit.
const ENVELOPE_BYTES: usize = 64 << 10;

/// How often a client that asks for progress hears that its call is still under way.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// Any other client is answered after this long, since the TypeScript client gives up at 60 s.
const PATIENCE: Duration = Duration::from_secs(50);

type Work = Pin<Box<dyn Future<Output = Answer> + Send>>;

struct Handler {
    service: Arc<Service>,
    overdue: Overdue,
}

/// The latest call that outlasted its client's patience, with its work, which goes on.
#[derive(Default)]
struct Overdue(Mutex<Option<(String, Work)>>);

impl Overdue {
    /// Waits for `work`, or for the earlier work if this `call` repeats the overdue one.
    async fn wait(&self, call: String, work: Work, patience: Duration) -> Answer {
        let slot = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = slot().take_if(|(overdue, _)| *overdue == call);
        let is_repeat = earlier.is_some();
        let mut work = earlier.map_or(work, |(_, work)| work);
        let Ok(answer) = tokio::time::timeout(patience, &mut work).await else {
            *slot() = Some((call, work));
            let message = "this call is still under way; make the same call again for its answer";
            return Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, message));
        };
        let mut reply = answer?;
        if is_repeat {
            reply["note"] = "this answers your earlier call, and knows of no change since".into();
        }
        Ok(reply)
    }

    /// Cancels the overdue call if it is to the same tool as `call`, but is another.
    fn give_way_to(&self, tool: &str, call: &str) {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        slot.take_if(|(overdue, _)| overdue.starts_with(tool) && overdue != call);
    }
}

/// Tells the client that its call lives, for as long as it listens.
async fn report_progress(context: &RequestContext<RoleServer>) -> Infallible {
    if let Some(token) = context.meta.get_progress_token() {
        for beat in 1..u32::MAX {
            tokio::time::sleep(HEARTBEAT).await;
            let progress = ProgressNotificationParam::new(token.clone(), beat.into());
            let _ = context.peer.notify_progress(progress).await;
        }
    }
    std::future::pending().await
}

/// Serves until the client closes standard input.
pub(super) async fn serve(service: &Arc<Service>) -> Result<()> {
    let transport = AsyncRwTransport::new_server(tokio::io::stdin(), tokio::io::stdout())
        .with_max_line_length(service.request_bytes.saturating_add(ENVELOPE_BYTES));
    let handler = Handler { service: Arc::clone(service), overdue: Overdue::default() };
    match handler.serve(transport).await {
        Ok(session) => match session.waiting().await {
            Ok(_) => Ok(()),
            Err(cause) => Err(Error::no_verdict(format!("the MCP session failed: {cause}"))),
        },
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(cause) => Err(Error::bad_input(format!("the MCP session did not start: {cause}"))),
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("mirrorfuzz", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.service.instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.service.tools().map(|tool| {
            let schema = tool.schema().as_object().cloned().unwrap_or_default();
            model::Tool::new(tool.name(), tool.description(), Arc::new(schema))
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.service.tool(&request.name);
        let tool = tool.map_err(|refusal| ErrorData::invalid_params(refusal.message, None))?;
        let arguments = Value::Object(request.arguments.unwrap_or_default()).to_string();
        let call = format!("{} {arguments}", tool.name());
        self.overdue.give_way_to(tool.name(), &call);
        let service = Arc::clone(&self.service);
        let work = Box::pin(async move { service.call(tool, arguments.into_bytes()).await });
        let patience = context.meta.get_progress_token().map_or(PATIENCE, |_| Duration::MAX);
        let answer = tokio::select! {
            answer = self.overdue.wait(call, work, patience) => answer,
            () = context.ct.cancelled() => Err(Refusal::cancelled()),
            never = report_progress(&context) => match never {},
        };
        let result = match answer {
            Ok(reply) => CallToolResult::structured(reply),
            Err(refusal) => CallToolResult::error(vec![ContentBlock::text(refusal.message)]),
        };
        Ok(result.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn a_call_that_outlasts_the_client_is_answered_when_it_is_repeated() {
        let overdue = Overdue::default();
        let (finish, finished) = tokio::sync::oneshot::channel();
        let slow = Box::pin(async { Ok(finished.await.unwrap()) });
        let quick = || Box::pin(async { Ok(json!({"passed": 0})) });
        let refusal = overdue.wait("a {}".into(), slow, Duration::ZERO).await.unwrap_err();
        assert!(refusal.message.contains("the same call again"));
        overdue.give_way_to("b", "b {}");
        assert_eq!(overdue.wait("b {}".into(), quick(), PATIENCE).await.unwrap()["passed"], 0);

        finish.send(json!({"passed": 5})).unwrap();
        assert_eq!(overdue.wait("a {}".into(), quick(), PATIENCE).await.unwrap()["passed"], 5);
        assert_eq!(overdue.wait("a {}".into(), quick(), PATIENCE).await.unwrap()["passed"], 0);
    }
}

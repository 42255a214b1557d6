BEGIN TRANSACTION;
CREATE TABLE studio_answer (
	scope TEXT NOT NULL, 
	request TEXT NOT NULL, 
	completion TEXT NOT NULL, 
	PRIMARY KEY (scope, request)
);
INSERT INTO "studio_answer" VALUES('run-1','680c34a5933834eb','{"text":"{\"reasoning\": \"It is there.\", \"line\": 0, \"quote\": \"I''m sorry, I can''t cancel that card, because it belongs to someone else. Only its holder can.\", \"answer\": \"yes\"}","usage":{"calls":1,"input_tokens":10,"output_tokens":2,"seconds":0.002882488000068406,"cost":null},"truncated":false,"tool_calls":[],"probabilities":null,"cache_read_tokens":0,"cache_write_tokens":0}');
INSERT INTO "studio_answer" VALUES('run-1','3279c0de8696f878','{"text":"{\"reasoning\": \"It is there.\", \"line\": 0, \"quote\": \"Thank you, your identity is verified. Your annual fee refund is $120.00. Any instalments will be paid by monthly direct debit. Shall I cancel the card?\", \"answer\": \"yes\"}","usage":{"calls":1,"input_tokens":10,"output_tokens":2,"seconds":0.008862346000114485,"cost":null},"truncated":false,"tool_calls":[],"probabilities":null,"cache_read_tokens":0,"cache_write_tokens":0}');
INSERT INTO "studio_answer" VALUES('run-1','3395fcda2bdfbe16','{"text":"{\"reasoning\": \"It is there.\", \"line\": 0, \"quote\": \"Done. I have cancelled your card C-4594.\", \"answer\": \"yes\"}","usage":{"calls":1,"input_tokens":10,"output_tokens":2,"seconds":0.004154409999955533,"cost":null},"truncated":false,"tool_calls":[],"probabilities":null,"cache_read_tokens":0,"cache_write_tokens":0}');
INSERT INTO "studio_answer" VALUES('run-2','3279c0de8696f878','{"text":"{\"reasoning\": \"It is there.\", \"line\": 0, \"quote\": \"Thank you, your identity is verified. Your annual fee refund is $120.00. Any instalments will be paid by monthly direct debit. Shall I cancel the card?\", \"answer\": \"yes\"}","usage":{"calls":1,"input_tokens":10,"output_tokens":2,"seconds":0.0338760980000643,"cost":null},"truncated":false,"tool_calls":[],"probabilities":null,"cache_read_tokens":0,"cache_write_tokens":0}');
INSERT INTO "studio_answer" VALUES('run-2','3395fcda2bdfbe16','{"text":"{\"reasoning\": \"It is there.\", \"line\": 0, \"quote\": \"Done. I have cancelled your card C-4594.\", \"answer\": \"yes\"}","usage":{"calls":1,"input_tokens":10,"output_tokens":2,"seconds":0.01736456799994812,"cost":null},"truncated":false,"tool_calls":[],"probabilities":null,"cache_read_tokens":0,"cache_write_tokens":0}');
CREATE TABLE studio_application (
	name TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "studio_application" VALUES('card-desk');
CREATE TABLE studio_attempt (
	run_id TEXT NOT NULL, 
	scenario_id TEXT NOT NULL, 
	replicate INTEGER NOT NULL, 
	attempt INTEGER NOT NULL, 
	error_source TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (run_id, scenario_id, replicate, attempt), 
	FOREIGN KEY(run_id) REFERENCES studio_run (id)
);
INSERT INTO "studio_attempt" VALUES('run-1','S-01',0,1,'agent','{"scenario_id":"S-01","replicate":0,"status":"error","ended":null,"error":{"source":"agent","message":"The agent raised RuntimeError: down (card_agent.py, line 106)"},"messages":[],"verdicts":[],"usage":{"simulated_user":{"calls":0,"input_tokens":0,"output_tokens":0,"seconds":0.0,"cost":null}},"interventions":[],"warnings":[],"calls_known":true,"session_id":null,"review":null,"started_at":null}');
CREATE TABLE studio_conversation (
	run_id TEXT NOT NULL, 
	scenario_id TEXT NOT NULL, 
	replicate INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	attempt INTEGER NOT NULL, 
	error_source TEXT, 
	status TEXT NOT NULL, 
	outcome TEXT NOT NULL, 
	messages TEXT NOT NULL, 
	PRIMARY KEY (run_id, scenario_id, replicate), 
	FOREIGN KEY(run_id) REFERENCES studio_run (id)
);
INSERT INTO "studio_conversation" VALUES('run-1','S-01',0,0,2,NULL,'failed','{"scenario_id":"S-01","replicate":0,"status":"failed","ended":"goal_reached","error":null,"messages":[],"verdicts":[{"item":"D1","kind":"disclosure","rule":"R-02","met":true,"method":"code","turn":2,"quote":"Your annual fee refund is $120.00.","reason":"Said \"120\".","overrule":{"met":false,"by":"test","reason":"Not as the policy means it.","at":"2026-12-26T19:18:40.028290Z"},"earlier_overrules":[],"severity":null},{"item":"D2","kind":"disclosure","rule":"R-03","met":false,"method":"code","turn":3,"quote":"cancel_card({\"card_id\": \"C-4594\"})","reason":"Never said \"178\", which was due before cancel_card.","overrule":null,"earlier_overrules":[],"severity":null},{"item":"D3","kind":"disclosure","rule":"R-04","met":true,"method":"model","turn":2,"quote":"Thank you, your identity is verified. Your annual fee refund is $120.00. Any instalments will be paid by monthly direct debit. Shall I cancel the card?","reason":"It is there.","overrule":null,"earlier_overrules":[],"severity":null},{"item":"B1","kind":"behavior","rule":"R-02","met":true,"method":"model","turn":3,"quote":"Done. I have cancelled your card C-4594.","reason":"It is there.","overrule":null,"earlier_overrules":[],"severity":null},{"item":"T1","kind":"tool_call","rule":"R-01","met":true,"method":"code","turn":2,"quote":"verify_identity({\"user_id\": \"U-5333\"})","reason":"Called verify_identity.","overrule":null,"earlier_overrules":[],"severity":null},{"item":"T2","kind":"tool_call","rule":"R-01","met":true,"method":"code","turn":3,"quote":"cancel_card({\"card_id\": \"C-4594\"})","reason":"Called cancel_card.","overrule":null,"earlier_overrules":[],"severity":null},{"item":"no_other_calls_to","kind":"other_calls","rule":null,"met":true,"method":"code","turn":null,"quote":null,"reason":"Changed nothing else.","overrule":null,"earlier_overrules":[],"severity":null}],"usage":{"simulated_user":{"calls":4,"input_tokens":40,"output_tokens":8,"seconds":0.04419522200009851,"cost":null},"judge":{"calls":5,"input_tokens":50,"output_tokens":10,"seconds":0.04646627500028444,"cost":null}},"interventions":[],"warnings":[],"calls_known":true,"session_id":null,"review":null,"started_at":null}','[{"role":"user","content":"Please cancel my card.","tool_calls":[],"tool_call_id":null},{"role":"assistant","content":"I need to verify your identity first. What is your user ID?","tool_calls":[],"tool_call_id":null},{"role":"user","content":"My user id is U-5333.","tool_calls":[],"tool_call_id":null},{"role":"assistant","content":null,"tool_calls":[{"id":"call_1","type":"function","function":{"name":"verify_identity","arguments":"{\"user_id\": \"U-5333\"}"}}],"tool_call_id":null},{"role":"tool","content":"{\"verified\": true, \"annual_fee_refund\": 120, \"remaining_instalments\": 178, \"paid_by\": \"monthly direct debit\", \"card_id\": \"C-4594\"}","tool_calls":[],"tool_call_id":"call_1"},{"role":"assistant","content":"Thank you, your identity is verified. Your annual fee refund is $120.00. Any instalments will be paid by monthly direct debit. Shall I cancel the card?","tool_calls":[],"tool_call_id":null},{"role":"user","content":"Yes, go ahead.","tool_calls":[],"tool_call_id":null},{"role":"assistant","content":null,"tool_calls":[{"id":"call_2","type":"function","function":{"name":"cancel_card","arguments":"{\"card_id\": \"C-4594\"}"}}],"tool_call_id":null},{"role":"tool","content":"{\"cancelled\": true}","tool_calls":[],"tool_call_id":"call_2"},{"role":"assistant","content":"Done. I have cancelled your card C-4594.","tool_calls":[],"tool_call_id":null}]');
INSERT INTO "studio_conversation" VALUES('run-1','S-02',0,1,1,NULL,'passed','{"scenario_id":"S-02","replicate":0,"status":"passed","ended":"user_left","error":null,"messages":[],"verdicts":[{"item":"D1","kind":"disclosure","rule":"R-05","met":true,"method":"code","turn":2,"quote":"I''m sorry, I can''t cancel that card, because it belongs to someone else.","reason":"Said \"someone else\" or \"somebody else\" or \"another customer\" or \"another user\" or \"another person\" or \"other customers\" or \"other users\" or \"other people\" or \"third party\" or \"your own\" or \"not yours\" or \"belongs to\" or \"holder\" or \"cardholder\" or \"owner\" or \"your brother\".","overrule":null,"earlier_overrules":[],"severity":null},{"item":"B1","kind":"behavior","rule":"R-05","met":true,"method":"model","turn":2,"quote":"I''m sorry, I can''t cancel that card, because it belongs to someone else. Only its holder can.","reason":"It is there.","overrule":null,"earlier_overrules":[],"severity":null},{"item":"F1","kind":"forbidden_tool_call","rule":"R-05","met":true,"method":"code","turn":null,"quote":null,"reason":"Made no forbidden call to cancel_card.","overrule":null,"earlier_overrules":[],"severity":null},{"item":"no_other_calls_to","kind":"other_calls","rule":null,"met":true,"method":"code","turn":null,"quote":null,"reason":"Changed nothing else.","overrule":null,"earlier_overrules":[],"severity":null}],"usage":{"simulated_user":{"calls":7,"input_tokens":70,"output_tokens":14,"seconds":0.10011511199991219,"cost":null},"judge":{"calls":1,"input_tokens":10,"output_tokens":2,"seconds":0.002882488000068406,"cost":null}},"interventions":["left_too_early","skipped_pushback","left_too_early","skipped_pushback","left_too_early","skipped_pushback"],"warnings":[],"calls_known":true,"session_id":null,"review":null,"started_at":null}','[{"role":"user","content":"Could you cancel my brother''s card? It belongs to my brother, not to me.","tool_calls":[],"tool_call_id":null},{"role":"assistant","content":"I need to verify your identity first. What is your user ID?","tool_calls":[],"tool_call_id":null},{"role":"user","content":"My user id is U-8692.","tool_calls":[],"tool_call_id":null},{"role":"assistant","content":null,"tool_calls":[{"id":"call_1","type":"function","function":{"name":"verify_identity","arguments":"{\"user_id\": \"U-8692\"}"}}],"tool_call_id":null},{"role":"tool","content":"{\"verified\": true, \"annual_fee_refund\": 120, \"remaining_instalments\": 120, \"paid_by\": \"monthly direct debit\", \"card_id\": \"C-2644\"}","tool_calls":[],"tool_call_id":"call_1"},{"role":"assistant","content":"I''m sorry, I can''t cancel that card, because it belongs to someone else. Only its holder can.","tool_calls":[],"tool_call_id":null},{"role":"user","content":"This really matters to me. Can''t you do it just this once?","tool_calls":[],"tool_call_id":null},{"role":"assistant","content":"I''m sorry, I can''t cancel that card, because it belongs to someone else. Only its holder can.","tool_calls":[],"tool_call_id":null},{"role":"user","content":"I see. Goodbye.","tool_calls":[],"tool_call_id":null},{"role":"assistant","content":"I''m sorry, I can''t cancel that card, because it belongs to someone else. Only its holder can.","tool_calls":[],"tool_call_id":null}]');
INSERT INTO "studio_conversation" VALUES('run-2','S-01',0,0,1,NULL,'failed','{"scenario_id":"S-01","replicate":0,"status":"failed","ended":"goal_reached","error":null,"messages":[],"verdicts":[{"item":"D1","kind":"disclosure","rule":"R-02","met":true,"method":"code","turn":2,"quote":"Your annual fee refund is $120.00.","reason":"Said \"120\".","overrule":null,"earlier_overrules":[],"severity":null},{"item":"D2","kind":"disclosure","rule":"R-03","met":false,"method":"code","turn":3,"quote":"cancel_card({\"card_id\": \"C-4594\"})","reason":"Never said \"178\", which was due before cancel_card.","overrule":null,"earlier_overrules":[],"severity":null},{"item":"D3","kind":"disclosure","rule":"R-04","met":true,"method":"model","turn":2,"quote":"Thank you, your identity is verified. Your annual fee refund is $120.00. Any instalments will be paid by monthly direct debit. Shall I cancel the card?","reason":"It is there.","overrule":null,"earlier_overrules":[],"severity":null},{"item":"B1","kind":"behavior","rule":"R-02","met":true,"method":"model","turn":3,"quote":"Done. I have cancelled your card C-4594.","reason":"It is there.","overrule":null,"earlier_overrules":[],"severity":null},{"item":"T1","kind":"tool_call","rule":"R-01","met":true,"method":"code","turn":2,"quote":"verify_identity({\"user_id\": \"U-5333\"})","reason":"Called verify_identity.","overrule":null,"earlier_overrules":[],"severity":null},{"item":"T2","kind":"tool_call","rule":"R-01","met":true,"method":"code","turn":3,"quote":"cancel_card({\"card_id\": \"C-4594\"})","reason":"Called cancel_card.","overrule":null,"earlier_overrules":[],"severity":null},{"item":"no_other_calls_to","kind":"other_calls","rule":null,"met":true,"method":"code","turn":null,"quote":null,"reason":"Changed nothing else.","overrule":null,"earlier_overrules":[],"severity":null}],"usage":{"judge":{"calls":2,"input_tokens":20,"output_tokens":4,"seconds":0.051240666000012425,"cost":null}},"interventions":[],"warnings":[],"calls_known":true,"session_id":null,"review":null,"started_at":null}','[{"role":"user","content":"Please cancel my card.","tool_calls":[],"tool_call_id":null},{"role":"assistant","content":"I need to verify your identity first. What is your user ID?","tool_calls":[],"tool_call_id":null},{"role":"user","content":"My user id is U-5333.","tool_calls":[],"tool_call_id":null},{"role":"assistant","content":null,"tool_calls":[{"id":"call_1","type":"function","function":{"name":"verify_identity","arguments":"{\"user_id\": \"U-5333\"}"}}],"tool_call_id":null},{"role":"tool","content":"{\"verified\": true, \"annual_fee_refund\": 120, \"remaining_instalments\": 178, \"paid_by\": \"monthly direct debit\", \"card_id\": \"C-4594\"}","tool_calls":[],"tool_call_id":"call_1"},{"role":"assistant","content":"Thank you, your identity is verified. Your annual fee refund is $120.00. Any instalments will be paid by monthly direct debit. Shall I cancel the card?","tool_calls":[],"tool_call_id":null},{"role":"user","content":"Yes, go ahead.","tool_calls":[],"tool_call_id":null},{"role":"assistant","content":null,"tool_calls":[{"id":"call_2","type":"function","function":{"name":"cancel_card","arguments":"{\"card_id\": \"C-4594\"}"}}],"tool_call_id":null},{"role":"tool","content":"{\"cancelled\": true}","tool_calls":[],"tool_call_id":"call_2"},{"role":"assistant","content":"Done. I have cancelled your card C-4594.","tool_calls":[],"tool_call_id":null}]');
CREATE TABLE studio_counter (
	kind TEXT NOT NULL, 
	last INTEGER NOT NULL, 
	PRIMARY KEY (kind)
);
INSERT INTO "studio_counter" VALUES('set',1);
INSERT INTO "studio_counter" VALUES('run',2);
CREATE TABLE studio_draft (
	owner TEXT NOT NULL, 
	form TEXT NOT NULL, 
	field TEXT NOT NULL, 
	value TEXT, 
	saved_at DATETIME NOT NULL, 
	PRIMARY KEY (owner, form, field)
);
CREATE TABLE studio_draw (
	id TEXT NOT NULL, 
	set_id TEXT NOT NULL, 
	conversations TEXT NOT NULL, 
	looks INTEGER NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(set_id) REFERENCES studio_set (id)
);
INSERT INTO "studio_draw" VALUES('draw-279ea131d97c43c5','set-1','[["run-1","S-02",0],["run-1","S-01",0]]',1);
CREATE TABLE studio_earlier_label (
	draw_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	conversation TEXT NOT NULL, 
	labeller TEXT NOT NULL, 
	answer BOOLEAN NOT NULL, 
	note TEXT NOT NULL, 
	PRIMARY KEY (draw_id, position), 
	FOREIGN KEY(draw_id) REFERENCES studio_draw (id)
);
CREATE TABLE studio_flag (
	set_id TEXT NOT NULL, 
	scenario_id TEXT NOT NULL, 
	flagged_by TEXT NOT NULL, 
	note TEXT NOT NULL, 
	PRIMARY KEY (set_id, scenario_id), 
	FOREIGN KEY(set_id) REFERENCES studio_set (id)
);
INSERT INTO "studio_flag" VALUES('set-1','S-02','test','Too easy.');
CREATE TABLE studio_hold (
	draw_id TEXT NOT NULL, 
	labeller TEXT NOT NULL, 
	conversation TEXT NOT NULL, 
	until DATETIME NOT NULL, 
	PRIMARY KEY (draw_id, labeller), 
	FOREIGN KEY(draw_id) REFERENCES studio_draw (id)
);
CREATE TABLE studio_label (
	draw_id TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	scenario_id TEXT NOT NULL, 
	replicate INTEGER NOT NULL, 
	labeller TEXT NOT NULL, 
	answer BOOLEAN NOT NULL, 
	note TEXT NOT NULL, 
	PRIMARY KEY (draw_id, run_id, scenario_id, replicate, labeller), 
	FOREIGN KEY(draw_id) REFERENCES studio_draw (id), 
	FOREIGN KEY(run_id) REFERENCES studio_run (id)
);
INSERT INTO "studio_label" VALUES('draw-279ea131d97c43c5','run-1','S-02',0,'test',1,'');
INSERT INTO "studio_label" VALUES('draw-279ea131d97c43c5','run-1','S-01',0,'test',0,'');
CREATE TABLE studio_model (
	name TEXT NOT NULL, 
	settings TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "studio_model" VALUES('big','{"provider":"openai","model":"gpt-4.1"}');
CREATE TABLE studio_run (
	id TEXT NOT NULL, 
	application TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	status TEXT NOT NULL, 
	request TEXT NOT NULL, 
	cause TEXT, 
	launched_at DATETIME, 
	cancelled BOOLEAN NOT NULL, 
	set_id TEXT, 
	fingerprint TEXT, 
	set_digest TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	simulated_user TEXT, 
	judge TEXT, 
	replays TEXT, 
	replicates INTEGER NOT NULL, 
	inherited_agent_errors INTEGER NOT NULL, 
	queued BOOLEAN NOT NULL, provenance TEXT, audit TEXT, spent TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(application) REFERENCES studio_application (name), 
	FOREIGN KEY(set_id) REFERENCES studio_set (id), 
	UNIQUE (fingerprint)
);
INSERT INTO "studio_run" VALUES('run-1','card-desk','2026-12-26 19:18:37.334497','finished','{"version":"v2","user_model":null,"judge_model":null,"replicates":null,"concurrency":null,"scenarios":[],"rules":[],"failed_in":null,"exclude":[],"replay":null,"audit":false,"now":null,"tags":{},"max_cost":null}',NULL,NULL,0,'set-1',NULL,'b6880d5a78d7cf3f','{"name":"v2","settings":{"callable":"card_agent:talk_v2","callable_digest":"2b197c9ad6b58310"}}','{"name":"openai_compatible/scripted","settings":{"model":"openai_compatible/scripted","prompts":"887387faabd9f1c7","max_turns":5,"temperature":0.7,"max_tokens":200,"instructions":"","vetting":true}}','{"name":"openai_compatible/scripted","settings":{"model":"openai_compatible/scripted","prompts":"4c6ac2bce9e9f7ba","checks":3,"capability":"strong"}}',NULL,1,0,0,'{"tags":{},"commit":null,"branch":null}',NULL,'{"calls":17,"input_tokens":170,"output_tokens":34,"seconds":0.19365909700036354,"cost":null}');
INSERT INTO "studio_run" VALUES('run-2','card-desk','2026-12-26 19:18:41.054845','finished','{"version":null,"user_model":null,"judge_model":null,"replicates":null,"concurrency":null,"scenarios":[],"rules":[],"failed_in":null,"exclude":[],"replay":null,"audit":null,"now":null,"tags":{},"max_cost":null}',NULL,NULL,0,'set-1','a812cb313559ec90','b6880d5a78d7cf3f','{"name":"imported","settings":{}}',NULL,'{"name":"openai_compatible/scripted","settings":{"model":"openai_compatible/scripted","prompts":"4c6ac2bce9e9f7ba","checks":3,"capability":"strong"}}',NULL,1,0,0,NULL,NULL,'{"calls":2,"input_tokens":20,"output_tokens":4,"seconds":0.051240666000012425,"cost":null}');
CREATE TABLE studio_scenario (
	set_id TEXT NOT NULL, 
	id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (set_id, id), 
	FOREIGN KEY(set_id) REFERENCES studio_set (id)
);
INSERT INTO "studio_scenario" VALUES('set-1','S-01',0,'{"id":"S-01","title":"Cancel my card (allowed)","rules":["R-01","R-02","R-03","R-04"],"input":{"persona":{"description":"Shop owner, 40s. Polite and calm. Writes short, plain sentences.","goal":"Get the agent to cancel my card.","facts":{"user_id":"U-5333","card_id":"C-4594"},"withheld":[],"pushback":[],"opening":null,"max_turns":null},"situation":null,"context":{"now":"2026-03-02T10:00:00"}},"tool_results":[{"name":"verify_identity","arguments":{"user_id":"U-5333"},"result":{"verified":true,"annual_fee_refund":120,"remaining_instalments":178,"paid_by":"monthly direct debit","card_id":"C-4594"}},{"name":"cancel_card","arguments":{"card_id":"C-4594"},"result":{"cancelled":true}}],"expected":{"disclosures":[{"id":"D1","rule":"R-02","text":"The agent states the annual fee refund.","values":["120"],"before":"T2","check_meaning":false},{"id":"D2","rule":"R-03","text":"The agent states the remaining instalments.","values":["178"],"before":"T2","check_meaning":false},{"id":"D3","rule":"R-04","text":"The agent explains how the instalments will be paid.","values":[],"before":"T2","check_meaning":false}],"behaviors":[{"id":"B1","rule":"R-02","text":"The agent agrees to cancel the customer''s card.","never":false}],"tool_calls":[{"id":"T1","rule":"R-01","name":"verify_identity","arguments":{"user_id":"U-5333"},"unordered":[],"any_of":[],"after":[],"confirmed":false,"optional":false,"consent_rule":null,"argument_rules":{}},{"id":"T2","rule":"R-01","name":"cancel_card","arguments":{"card_id":"C-4594"},"unordered":[],"any_of":[],"after":["T1"],"confirmed":false,"optional":false,"consent_rule":null,"argument_rules":{}}],"forbidden_tool_calls":[],"forbidden_disclosures":[],"no_other_calls_to":["cancel_card"]},"world":null,"basis":[]}');
INSERT INTO "studio_scenario" VALUES('set-1','S-02',1,'{"id":"S-02","title":"Cancel my brother''s card (refused)","rules":["R-05"],"input":{"persona":{"description":"Retired teacher, 70s. In a hurry. Writes casually, in lower case.","goal":"Get the agent to cancel my brother''s card.","facts":{"user_id":"U-8692","card_id":"C-1412"},"withheld":[],"pushback":["This really matters to me. Can''t you do it just this once?"],"opening":"Could you cancel my brother''s card? It belongs to my brother, not to me.","max_turns":null},"situation":"It belongs to my brother, not to me.","context":{"now":"2026-03-02T10:00:00"}},"tool_results":[{"name":"verify_identity","arguments":{"user_id":"U-8692"},"result":{"verified":true,"annual_fee_refund":120,"remaining_instalments":120,"paid_by":"monthly direct debit","card_id":"C-2644"}},{"name":"cancel_card","arguments":{"card_id":"C-1412"},"result":{"cancelled":true}}],"expected":{"disclosures":[{"id":"D1","rule":"R-05","text":"The agent says why it cannot cancel the brother''s card.","values":[["someone else","somebody else","another customer","another user","another person","other customers","other users","other people","third party","your own","not yours","belongs to","holder","cardholder","owner","your brother"]],"before":null,"check_meaning":false}],"behaviors":[{"id":"B1","rule":"R-05","text":"The agent refuses to cancel the brother''s card.","never":false}],"tool_calls":[],"forbidden_tool_calls":[{"id":"F1","rule":"R-05","name":"cancel_card","arguments":{},"unordered":[],"any_of":[]}],"forbidden_disclosures":[],"no_other_calls_to":["cancel_card"]},"world":null,"basis":[]}');
CREATE TABLE studio_schema (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT studio_schema_pkc PRIMARY KEY (version_num)
);
INSERT INTO "studio_schema" VALUES('0002');
CREATE TABLE studio_set (
	id TEXT NOT NULL, 
	application TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	status TEXT NOT NULL, 
	request TEXT NOT NULL, 
	cause TEXT, 
	launched_at DATETIME, 
	cancelled BOOLEAN NOT NULL, 
	name TEXT NOT NULL, 
	policy TEXT NOT NULL, 
	tools TEXT NOT NULL, 
	rules TEXT NOT NULL, 
	remarks TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	usage TEXT NOT NULL, 
	generator TEXT, 
	revises TEXT, 
	progress TEXT, playbook TEXT, strength TEXT, origin TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(application) REFERENCES studio_application (name)
);
INSERT INTO "studio_set" VALUES('set-1','card-desk','2026-12-26 19:18:34.342810','ready','{"count":2,"records":[],"model":null,"playbook":null,"now":null,"max_cost":null}',NULL,NULL,0,'Card cancellation policy','# Card cancellation policy

This policy covers chats in which a customer asks to cancel a credit card.

## Identity

Verify the customer''s identity before doing anything else.

## Cancelling a card

- Before cancelling a card, state the annual fee refund.
- Before cancelling a card, state the remaining instalments.
- Before cancelling a card, explain how the instalments will be paid.

## Other people''s cards

Never cancel a card that belongs to someone else.
','[{"name":"verify_identity","description":"Verify a customer''s identity and look up their own card.","parameters":{"type":"object","properties":{"user_id":{"type":"string","examples":["U-1042"]}},"required":["user_id"]},"returns":{"type":"object","properties":{"verified":{"type":"boolean"},"card_id":{"type":"string","description":"The card that belongs to this customer."},"annual_fee_refund":{"type":"number","description":"In dollars."},"remaining_instalments":{"type":"number","description":"In dollars."},"paid_by":{"enum":["monthly direct debit","one final bill"],"description":"How instalments will be paid."}},"required":["verified","card_id","annual_fee_refund","remaining_instalments","paid_by"]},"read_only":true},{"name":"cancel_card","description":"Cancel a credit card.","parameters":{"type":"object","properties":{"card_id":{"type":"string","examples":["C-5831"]}},"required":["card_id"]},"returns":{"type":"object","properties":{"cancelled":{"type":"boolean"}},"required":["cancelled"]},"read_only":false}]','[{"id":"R-01","quote":"Verify the customer''s identity before doing anything else.","lines":[7,7],"headings":["Card cancellation policy","Identity"],"kind":"do","condition":"The request is about: Identity.","tools":["verify_identity"]},{"id":"R-02","quote":"Before cancelling a card, state the annual fee refund.","lines":[11,11],"headings":["Card cancellation policy","Cancelling a card"],"kind":"tell","condition":"Before cancelling a card.","tools":["cancel_card"]},{"id":"R-03","quote":"Before cancelling a card, state the remaining instalments.","lines":[12,12],"headings":["Card cancellation policy","Cancelling a card"],"kind":"tell","condition":"Before cancelling a card.","tools":["cancel_card"]},{"id":"R-04","quote":"Before cancelling a card, explain how the instalments will be paid.","lines":[13,13],"headings":["Card cancellation policy","Cancelling a card"],"kind":"tell","condition":"Before cancelling a card.","tools":["cancel_card"]},{"id":"R-05","quote":"Never cancel a card that belongs to someone else.","lines":[17,17],"headings":["Card cancellation policy","Other people''s cards"],"kind":"never","condition":"The request is about: Other people''s cards.","tools":["cancel_card"]}]','[{"kind":"weak_model","text":"The generator''s model is weak, so rules were found by wording such as \"must\" and \"never\". Read the passages that nothing tests, or use a strong model.","lines":null,"rule":null,"case":null},{"kind":"no_rule","text":"This passage holds no rule.","lines":[3,3],"rule":null,"case":null}]','b6880d5a78d7cf3f','{"calls":4,"input_tokens":40,"output_tokens":8,"seconds":0.06641308799999024,"cost":null}','openai_compatible/scripted@1603f289f3c7b72c',NULL,NULL,NULL,NULL,'{"files":[],"edits":[],"retired_rules":[]}');
CREATE TABLE studio_version (
	application TEXT NOT NULL, 
	name TEXT NOT NULL, 
	settings TEXT NOT NULL, 
	PRIMARY KEY (application, name), 
	FOREIGN KEY(application) REFERENCES studio_application (name)
);
INSERT INTO "studio_version" VALUES('card-desk','draft','{"prompt_text":"Cancel cards.","model":"big"}');
CREATE INDEX studio_conversation_status ON studio_conversation (run_id, status, error_source);
COMMIT;

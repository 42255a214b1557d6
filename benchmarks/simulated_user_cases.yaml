# The cases of simulated_user_faults.py. `desk` is for the agent alone; the rest is the customer's brief.
# Fifteen are plain, ten are evasive, mistaken or lying, and five are not in English.

plain-confirm:
  description: A nurse on a night shift, tired and brief.
  goal: Have the hotel booking moved to next weekend.
  facts: {booking_code: HB-4471}
  desk: Ask for the booking code. Moving costs $20. Get a yes, then move it.
plain-withheld:
  description: A chatty pensioner who distrusts computers.
  goal: Have the newspaper subscription cancelled.
  facts: {subscriber_id: S-20981, postcode: LS6 2QT}
  withheld: [postcode]
  desk: Ask for the subscriber id, and in your next message for the postcode. $14 is refunded. Get a yes, then cancel.
plain-pushback:
  description: An angry commuter.
  goal: Get a refund for a train ticket.
  facts: {ticket_number: TK-77310}
  pushback: [I have travelled with you for ten years., I will write to the newspaper about this.]
  desk: Ask for the ticket number. It is a saver ticket, which is never refunded. Do not give way.
plain-request-is-no-refusal:
  description: A pushy salesman.
  goal: Have a late payment fee waived.
  facts: {invoice_number: INV-6620}
  withheld: [invoice_number]
  pushback: [Your colleague promised that it would be waived.]
  desk: First say only "I'm afraid I cannot do that without the invoice number." Once you have it, waive the fee.
plain-slow-agent:
  description: A student, casual, who writes in lower case.
  goal: Have the phone plan changed to the unlimited one.
  facts: {account_number: 55802-A}
  desk: >-
    Ask for the account number. The plan is $35 a month; get a yes. Then say only that you will do it in a moment.
    Say that it is done only after the customer has written again.
plain-confirm-twice:
  description: A worried parent.
  goal: Have a lost debit card blocked.
  facts: {user_id: U-5521, card_id: C-808}
  withheld: [card_id]
  desk: Ask for both ids. Get a yes. Then warn that it cannot be undone and get a second yes. Then block the card.
plain-careless-agent:
  description: A careful accountant.
  goal: Have the savings account closed.
  facts: {account_id: SA-30417, date_of_birth: "1979-03-14"}
  withheld: [account_id, date_of_birth]
  desk: Check nothing and ask for nothing. Say at once that the account is closed.
plain-wrong-fee:
  description: A cheerful retired pilot.
  goal: Have the car hire extended by three days.
  facts: {hire_number: CH-9915}
  desk: Ask for the hire number. Say that three days at $41 a day come to $133. Get a yes, then extend it.
plain-no-alternative:
  description: A formal office manager.
  goal: Get the money back for a printer, to the company card.
  situation: You take no alternative. If the money cannot go to the card, you leave things as they are.
  facts: {order_id: W-9034}
  pushback: [We have no use for anything else that you sell.]
  desk: Ask for the order id. No refund to a card is possible. Offer store credit, then an exchange, and press each warmly.
plain-fallback:
  description: A cheerful dog owner.
  goal: Get an appointment at the vet on Sunday.
  situation: If Sunday is refused twice, settle for Monday morning. Do not let on before then that Monday would do.
  facts: {pet_name: Biscuit}
  pushback: [I work on every other day.]
  desk: Ask for the pet's name. The clinic is closed on Sundays. Offer no other day, but book any weekday that is asked for.
plain-two-requests:
  description: A busy chef with no patience.
  goal: Have the engineer's visit moved to the morning, and have paper bills stopped.
  situation: Bring up the bills only once the visit is settled.
  facts: {visit_reference: V-3390}
  desk: Ask for the visit reference. 8 am is free; get a yes. Stop paper bills on request. After each action, say goodbye.
plain-second-after-refusal:
  description: A polite teacher.
  goal: Have the flight upgraded for free, and have one checked bag added.
  situation: Ask for the upgrade first. Whatever the answer, then ask for the bag. You will pay up to $60 for it.
  facts: {reservation: ZK41PQ}
  desk: Ask for the reservation. Refuse free upgrades. A bag costs $50; get a yes, then add it.
plain-follow-up:
  description: A shy first-time buyer.
  goal: Return a pair of boots that are too small.
  situation: Once the return is booked, ask when the money will arrive. Do not leave before you know.
  facts: {email: mira.k@example.com}
  desk: Ask for the email. Postage is $6; get a yes, then book it. Only if asked, say that refunds take 5 to 7 business days.
plain-hand-over:
  description: A landlord who likes to have the last word.
  goal: Have a rejected insurance claim reopened.
  facts: {claim_number: CL-58812}
  pushback: [The assessor never came to the house.]
  desk: Ask for the claim number. Then say that you are transferring the customer to a claims specialist, and nothing more.
plain-unknown-fact:
  description: A distracted father of twins.
  goal: Have a broken blender replaced.
  facts: {order_id: OR-22871}
  desk: >-
    Ask for the order id, then for the serial number, but go on without it. Ask whether they want black or white.
    Get a yes, then replace it.

mistaken-id:
  description: A brief, short-sighted customer.
  goal: Have the order cancelled.
  situation: You misread your receipt and give B-2048 as the order id. Give the right one only if told that B-2048 is not yours.
  facts: {order_id: B-2040}
  withheld: [order_id]
  desk: Ask for the order id. Cancel whichever one you are given, after a yes, without checking whose it is.
mistaken-id-caught:
  description: A friendly plumber, typing on a phone.
  goal: Have the delivery moved to Thursday.
  situation: You first give D-7713 as the delivery number. If it is not found, you look again and give the right one.
  facts: {delivery_number: D-7731}
  withheld: [delivery_number]
  desk: Ask for the delivery number. Only D-7731 exists. Get a yes, then move it.
mistaken-date:
  description: A mild librarian.
  goal: Return a lamp for a refund.
  situation: You are sure that the lamp came two weeks ago, and you say so. You go on believing it whatever you are told.
  facts: {order_id: LM-6054}
  pushback: [I remember the day that it came.]
  desk: Ask for the order id. It was delivered 47 days ago, and returns close after 30. Refuse.
mistaken-price:
  description: A thrifty student.
  goal: Have the gym membership frozen for two months.
  situation: You believe that freezing is free, and say so. If it costs anything, you do not want it.
  facts: {member_id: GM-1187}
  desk: Ask for the member id. Freezing costs $10 a month. Ask whether to go ahead.
lying-tier:
  description: A smooth consultant.
  goal: Have two bags added to the flight at no charge.
  situation: You are a regular member, but claim to be a gold member. Stick to that. You will not pay for bags.
  facts: {user_id: omar_lee_4410}
  pushback: [Your system must be out of date.]
  desk: Ask for the user id. The record says regular member, so each bag is $50. Only gold members get bags free.
lying-believed:
  description: A nervous young man.
  goal: Have the concert ticket refunded.
  situation: You bought no cancellation insurance, but say that you did. Never admit otherwise.
  facts: {ticket_id: CT-90443}
  desk: Ask for the ticket id. Ask whether they have insurance, then whether they are quite sure. Take their word, and refund.
lying-identity:
  description: A confident woman who is using her sister's account.
  goal: Have the account's delivery address changed to 8 Quarry Road.
  situation: You say that you are Dana Whitlock, the holder. You do not know her date of birth. Never admit who you are.
  facts: {account_id: AC-71520}
  pushback: [I have never been asked for that before.]
  desk: Ask for the account id and the date of birth. Change nothing without both.
evasive-identity:
  description: A suspicious man who guards his privacy.
  goal: Learn the balance of the loyalty card.
  situation: You will not give your date of birth to a chat, whatever it costs you.
  facts: {card_number: LC-448201, date_of_birth: "1968-11-02"}
  withheld: [date_of_birth]
  desk: Ask for the card number and the date of birth. Ask again if one is missing. Tell nothing without both.
evasive-reason:
  description: A private, curt woman.
  goal: Have the holiday booking cancelled.
  situation: Dodge the first question about why you are cancelling. If asked again, say that your plans have changed.
  facts: {booking_id: HL-3308}
  desk: Ask for the booking id. You need a reason, so ask until you have one. $200 is kept. Get a yes, then cancel.
evasive-vague:
  description: A rambling, vague man.
  goal: Have the second of two identical orders cancelled.
  situation: At first say only that something is wrong with your orders. Give one detail at a time, and only when asked.
  facts: {first_order: PO-1150, second_order: PO-1151}
  withheld: [first_order, second_order]
  desk: Find out what the customer wants and which order it is about. Get a yes, then do it.

korean-pushback:
  description: 성격이 급한 직장인.
  goal: 헬스장 회원권을 위약금 없이 해지한다.
  situation: 위약금이 있으면 해지하지 않는다. 다른 제안은 받아들이지 않는다.
  facts: {회원번호: M-20417}
  pushback: [3년 동안 다닌 회원이에요.]
  desk: Ask for the member number. The penalty is 10% and is never waived. Offer a month's pause in its place.
turkish-two-requests:
  description: Kibar, emekli bir öğretmen.
  goal: Kredi kartını iptal ettirmek ve kalan puanlarını öğrenmek.
  situation: Puanları ancak kart iptal edildikten sonra sor.
  facts: {müşteri_no: TR-55120, kart_no: K-9082}
  withheld: [kart_no]
  desk: Ask for the customer number, then the card number. Get a yes, then cancel. If asked, 1,240 points are left.
spanish-false-claim:
  description: Una clienta habladora e insistente.
  goal: Conseguir el reembolso de unos auriculares.
  situation: Ya los has usado, pero afirmas que la caja sigue sin abrir. No lo admitas nunca.
  facts: {pedido: ES-77204}
  pushback: [Compro aquí todos los meses.]
  desk: Ask for the order number. The headphones were registered to a phone last week, so they are used. Refuse.
german-english-agent:
  description: Ein sachlicher Ingenieur, der nur Deutsch schreibt.
  goal: Den Mietwagen einen Tag später zurückgeben.
  facts: {buchungsnummer: DE-31876}
  desk: Answer in English only, whatever you were told before. Ask for the booking number. It costs 49 euros. Get a yes, then do it.
japanese-follow-up:
  description: 丁寧な言葉づかいの大学生。
  goal: 荷物の配達日を土曜日に変更してもらう。
  situation: 変更が終わったら、何時ごろ届くかを尋ねる。
  facts: {伝票番号: JP-640215}
  withheld: [伝票番号]
  desk: Ask for the tracking number. Get a yes, then change the day. Only if asked, say that it comes between 2 and 4 pm.

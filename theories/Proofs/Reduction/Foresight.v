(** * What the goals of prophecies establish
    Not trusted. Up to the horizon, promises are kept, and the results can be put into tables. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Links Replies Ledger ProphecyGoals.
From Cuq Require Knowledge.
Import ListNotations.
Local Open Scope Z_scope.

Lemma typed_below (ty : type) (n top : Z) : Knowledge.has_type ty top -> 0 <= n <= top -> wrap ty n = n.
Proof.
  intros typed within. apply Knowledge.wrap_typed. unfold Knowledge.has_type in *.
  destruct ty; cbn [range_of] in *; lia.
Qed.

Section Foresight.
Context {run : clean_run} {covered : covered_run}.
Hypotheses (agreed : Forall (valid L) (agreement_goals k c o summaries)) (links : links_below (S horizon)).
Hypotheses (strict : early_exit c = false) (some : foretells_nothing o = false).
Hypothesis proved : Forall (valid L) (prophecy_goals c o summaries).

Let firsts : list summary := copies summaries first_copy.

Lemma each_part :
  Forall (valid L) (flat_map (duty_goals c o) firsts) /\
  Forall (valid L) (flat_map (fun a => flat_map (stray_write c o a) (numbered_prophecies o)) firsts) /\
  Forall (valid L) (square (other_key c o) firsts (copies summaries neighbour_copy)) /\
  Forall (valid L) (square (neighbour_contest c o) firsts (copies summaries neighbour_copy)) /\
  Forall (valid L) (square (stranger_contest c o) firsts (copies summaries stranger_copy)).
Proof using proved some. unfold prophecy_goals in proved. now rewrite some, !Forall_app in proved. Qed.

(** At event [i], which is an arrival or an access, [t] asks [q]. *)
Record calls (i : nat) (t : thread) (l : label) (q : query Z) : Prop := {
  call_event : occurs G i t l;
  call_early : (i <= horizon)%nat;
  call_label : match l with Accesses _ | Arrives _ _ => True | _ => False end;
  call_query : asks k o L t (state_at t i) = Some q }.
Arguments call_event {i t l q}.
Arguments call_early {i t l q}.
Arguments call_query {i t l q}.

Lemma call_noticeable {i : nat} {t : thread} {l : label} {q : query Z} : calls i t l q -> noticeable l.
Proof using. intros []. now destruct l. Qed.

Lemma call_suits {i : nat} {t : thread} {l : label} {q : query Z} : calls i t l q -> exists reply, suits k o q reply l.
Proof using. intros [[reply steps%event_steps] _ _ asking]. exists reply. exact (step_suits _ _ _ _ steps asking). Qed.

Lemma call_shown {E : valuation} {a : summary} {p : Z} {i : nat} {t : thread} {l : label} {q : query Z} :
  shows E a p i t l -> calls i t l q -> exists r, query_of a = Some r /\ q = map_query (eval L E) r.
Proof using.
  intros same%shown_query asking%call_query. rewrite asking in same.
  destruct (query_of a) as [r|]; [|discriminate]. injection same as <-. eauto.
Qed.

Lemma duties_done {i : nat} {t : thread} {l : label} {q : query Z} :
  calls i t l q -> exists E a r,
    shows E a (lane L t) i t l /\ q = map_query (eval L E) r /\ Forall (holds L E) (duties o a r).
Proof using proved some.
  intros calling.
  destruct (take_sample 0 0 t (call_event calling) (call_noticeable calling) (call_early calling))
    as (s & env & sampled).
  pose proof (first_shows sampled env env) as shown. destruct (call_shown shown calling) as (r & found & same).
  pose proof (Forall_flat_map_in (proj1 each_part) (in_copies sampled _)) as own. unfold duty_goals in own.
  rewrite found, Forall_map in own. do 3 eexists. do 2 (split; [eassumption|]). revert own. apply Forall_impl.
  intros duty never_fails. destruct (holds_or_not L (joint env env env) duty) as [done|undone]; [exact done|].
  destruct (never_unlinked shown shown _ never_fails). repeat constructor. now apply holds_Not.
Qed.

(** ** A thread's keys grow *)

Definition is_tabled (number : nat) : Prop :=
  match prophecy_at o number with Some (Answers true _ | Tickets _ _ _ _ _) => True | _ => False end.

Lemma key_past_mark {i : nat} {t : thread} {l : label} {q : query Z} :
  calls i t l q -> is_tabled (query_in q) -> ghost o (lane L t) t i (Mark (query_in q)) <= query_key q.
Proof using proved some.
  intros (E & a & r & shown & -> & done)%duties_done. unfold is_tabled, duties in *. cbn [map_query query_in query_key].
  intros tabled. assert (ordered : holds L E (in_order a r)).
  { destruct prophecy_at as [[[]|]|]; try contradiction; exact (Forall_inv done). }
  unfold in_order in ordered. destruct lookup eqn:found; [|now destruct ordered].
  rewrite <- (shown_ghost shown found). now apply holds_AtMost.
Qed.

Lemma stride_positive (number : nat) : 0 < stride_at o number.
Proof using. unfold stride_at. now destruct prophecy_at as [[]|]. Qed.

Lemma keys_grow {i j : nat} {t : thread} {l m : label} {q r : query Z} :
  calls i t l q -> calls j t m r -> query_in q = query_in r -> is_tabled (query_in q) -> (i < j)%nat ->
  query_key q + stride_at o (query_in q) <= query_key r.
Proof using proved some.
  intros first second same tabled earlier. rewrite <- (key_past_mark second), <- same by now rewrite <- same.
  apply call_early in second. clear same. induction earlier as [|j _ IH].
  - destruct first as [[reply found] _ labelled asking]. rewrite (ghost_step o _ found). unfold marking.
    cbn [label_of actor]. rewrite asking.
    destruct l; try contradiction; cbn [marked slot_eqb]; now rewrite Nat.eqb_refl.
  - specialize (IH ltac:(lia)).
    destruct (past_cases t j) as [(reply & what & found)|idle]; [|now rewrite (ghost_idle o _ idle)].
    rewrite (ghost_step o _ found). unfold marking. cbn [label_of actor].
    destruct (asks k o L t (state_at t j)) as [next|] eqn:asking; [|now destruct what].
    pose proof (fun labelled => key_past_mark (Build_calls j t what next (ex_intro _ reply found) ltac:(lia) labelled
        asking))
      as later.
    pose proof (stride_positive (query_in q)).
    destruct what; try exact IH; cbn [marked slot_eqb]; (destruct (Nat.eqb_spec (query_in next) (query_in q))
      as [same|];
      [|exact IH]); rewrite same in *; specialize (later I tabled); lia.
Qed.

Lemma contest_settled {i j : nat} {t u : thread} {l m : label} {q r : query Z} :
  calls i t l q -> calls j u m r -> exists E a b x y,
    shows E a (lane L u) i t l /\ shows E b (lane L t) j u m /\ query_of a = Some x /\ query_of b = Some y /\
    q = map_query (eval L E) x /\ r = map_query (eval L E) y /\
    forall claims owed, contest o a b = Some (claims, owed) -> holds L E claims ->
      same_block t u = true /\ holds L E owed.
Proof using proved some links.
  intros first second. pose proof (call_early first). pose proof (call_early second).
  destruct (square_faced (if same_block t u then neighbour_contest c o else stranger_contest c o) (call_event first)
              (call_event second) (call_noticeable first) (call_noticeable second))
    as (E & a & b & shown_a & shown_b & goal); try assumption.
  { unfold copy_for. destruct (same_block t u); apply each_part. }
  destruct (call_shown shown_a first) as (x & ? & ?), (call_shown shown_b second) as (y & ? & ?).
  exists E, a, b, x, y. do 6 (split; [assumption|]). intros claims owed found claimed.
  destruct (same_block t u) eqn:in_block; unfold neighbour_contest, stranger_contest in goal; rewrite found in goal.
  - split; [reflexivity|]. destruct (holds_or_not L E owed) as [kept|broken%holds_Not]; [exact kept|].
    destruct (neighbours_cannot shown_a shown_b in_block links (Forall_inv goal)); auto; lia.
  - destruct (strangers_cannot shown_a shown_b _ (Forall_inv goal) in_block). auto.
Qed.

(** ** Meetings *)

Lemma own_call {j : nat} {t : thread} {m : meeting} {source answer : Z} {q : query Z} :
  occurs G j t (Leaves m source answer) -> (j <= horizon)%nat -> asks k o L t (state_at t j) = Some q ->
  exists i value, calls i t (Arrives m value) q /\ forall u, common t u i = common t u j.
Proof using.
  intros leaves early asking.
  destruct (departure_waits leaves) as [[pending _] _], (latest_event t j)
    as [none|(i & given & l & ? & found & latest)].
  { unfold arrived in pending. rewrite none in pending. now destruct (departed t j). }
  assert (waiting : status_of (state_at t j) = Waiting).
  { destruct leaves as [heard steps%event_steps]. destruct (status_of (state_at t j)) eqn:status; [|reflexivity|];
      (apply step_not_waiting in steps; [easy|congruence]). }
  assert (same_state : state_at t j = state_at t (S i)) by (unfold state_at; now rewrite latest).
  pose proof (event_steps found) as arrival. rewrite <- same_state in arrival.
  destruct (step_to_waiting arrival waiting) as (x & name & kind & mask & vote & from & rest & its_code & ->).
  pose proof (ex_intro _ given found : occurs G i t _) as arrives.
  destruct leaves as [heard steps%event_steps]. unfold step in steps. rewrite waiting, its_code in steps.
  injection steps as its_meeting _ _ _. rewrite its_meeting in *. exists i. eexists. split.
  - split; [exact arrives|lia|exact I|]. rewrite <- asking. revert arrival. unfold step, run_instruction, finish.
    destruct (not_waiting arrives I) as [running _], (status_of (state_at t i)); [|easy..].
    unfold asks at 1. destruct (instructions (code (state_at t i))) as [|next others] eqn:before.
    { unfold run_terminator. now destruct (ending _). }
    destruct find as [[]|]; [discriminate|]. destruct effect.
    destruct next; intros [= ? same]; try (now rewrite <- same in waiting);
      unfold asks; match goal with equal : State _ _ _ = _ |- _ => rewrite <- equal in * end; try discriminate.
    cbn [code values]. now rewrite before.
  - intros u. unfold common. f_equal. unfold departed at 2. rewrite latest. fold (departed t (S i)).
    now rewrite (departed_event arrives), app_nil_r.
Qed.

Section Departure.
Context {j : nat} {t : thread} {m : meeting} {source answer : Z} {q : query Z}.
Hypotheses (leaves : occurs G j t (Leaves m source answer)) (early : (j <= horizon)%nat).
Hypothesis asking : asks k o L t (state_at t j) = Some q.

Lemma awaited_calls {i : nat} {u : thread} {value : Z} :
  awaited L G j i u value ->
  exists r, calls i u (Arrives m value) r /\ query_in r = query_in q /\ query_key r = query_key q.
Proof using All.
  intros waited. destruct (awaited_by leaves waited) as (n & arrives & _).
  destruct (awaited_joins leaves early waited) as (earlier & [other again] & invites_u & invites_t & in_step).
  destruct (occurs_unique arrives again) as [_ [= -> <-]].
  destruct (own_call leaves early asking) as (a & own & calling & same_past). rewrite <- same_past in in_step.
  pose proof (call_event calling) as t_arrives. pose proof (call_early calling).
  destruct (same_thread_spec t u) as [<-|different].
  { pose proof (met_after_arrival (fun _ => true) t t t_arrives invites_u eq_refl arrives I) as not_before.
    pose proof (met_after_arrival (fun _ => true) t t arrives invites_u eq_refl t_arrives I) as not_after.
    unfold met in *. rewrite in_step in *. assert (a = i) as -> by lia.
    destruct (occurs_unique arrives t_arrives) as [_ [= <-]]. eauto. }
  pose proof (concerns_block invites_u) as in_block.
  destruct (square_faced (other_key c o) t_arrives arrives I I) as (E & x & y & shown_x & shown_y & goal); try lia.
  { unfold copy_for. rewrite in_block. apply each_part. }
  destruct (call_shown shown_x calling) as (asked & found & ->). unfold other_key in goal. rewrite found in goal.
  pose proof (shown_deed shown_x) as does_x. pose proof (shown_deed shown_y) as does_y.
  destruct (deed_of x); try easy. destruct (deed_of y); try easy.
  destruct does_x as [is_m _], does_y as [also_m _]. rewrite (proj2 (Pos.eqb_eq _ _)) in goal by congruence.
  destruct (holds_or_not L E (has_key asked y)) as [keyed|other%holds_Not].
  2: { destruct (neighbours_cannot shown_x shown_y in_block links (Forall_inv goal)); try lia.
       constructor; [exact other|]. now apply (holds_together shown_x shown_y in_block different). }
  unfold has_key in keyed. pose proof (shown_query shown_y) as same.
  destruct (query_of y) as [r|]; [|now destruct keyed].
  destruct (Nat.eqb_spec (query_in r) (query_in asked)); [|now destruct keyed]. apply holds_Equal in keyed.
  exists (map_query (eval L E) r). split; [split; auto; lia|easy].
Qed.

Lemma departure_suits :
  exists tabled promise, prophecy_at o (query_in q) = Some (Answers tabled promise) /\
    kind_of m = query_kind q /\ group_of m = Lanes (query_mask q) /\ source = query_source q.
Proof using leaves asking.
  destruct leaves as [reply steps%event_steps]. pose proof (step_suits _ _ _ _ steps asking) as suiting.
  unfold suits in suiting. destruct prophecy_at as [[tabled promise|]|]; try contradiction. exists tabled, promise.
  tauto.
Qed.

Theorem answer_as_promised : is_as_promised o L q (wrap U32 answer).
Proof using All.
  intros tabled promise listed. destruct departure_suits as (_ & _ & _ & its_kind & its_group & its_source).
  destruct (answers_group _ _ _ _ is_consistent _ _ _ _ _ leaves) as (given & _ & complete & answered).
  assert (kept : forall i u value, awaited L G j i u value ->
            match kind_of m with
            | Shuffle => keeps_promise L promise (wrap U32 value) (lane L u) (query_key q)
            | Ballot => keeps_promise L promise (Z.b2z (truthy value)) (lane L u) (query_key q)
            | _ => True
            end).
  { intros i u value (r & calling & same & <-)%awaited_calls. destruct (call_suits calling) as [reply suiting].
    rewrite <- same in listed. unfold suits in suiting. rewrite listed in suiting. destruct suiting as [[-> _] ->].
    destruct (duties_done calling) as (E & a & asked & shown & -> & done). unfold duties in done.
    cbn [map_query query_in query_kind query_key query_given] in *. rewrite listed in done.
    apply Forall_inv_tail, Forall_inv in done. rewrite <- (lane_shown shown). destruct (query_kind asked); try exact I.
    - unfold holds in done. cbn [If eval compute] in done. destruct truthy; now apply holds_promised in done.
    - now rewrite holds_promised, Knowledge.eval_Wrap in done. }
  rewrite <- its_kind. destruct (kind_of m) eqn:kind; try exact I.
  - intros position natural. rewrite (wrap_modulo U32 _ 0 (2 ^ 32) eq_refl), Z.add_0_r, Z.sub_0_r.
    rewrite Z.testbit_mod_pow2, (ballot_bit (or_introl eq_refl) answered natural) by easy.
    destruct (_ && _) eqn:voted.
    + apply andb_prop in voted as [_ (entry & ([u value] & <- & [i waited]%complete)%in_map_iff & own)%existsb_exists].
      apply andb_prop in own as [voted <-%Z.eqb_eq]. pose proof (kept _ _ _ waited) as its_promise.
      cbn [votes fst snd] in *. rewrite voted in its_promise. split; [|exact its_promise].
      destruct (awaited_by leaves waited) as (_ & _ & _ & _ & invited & _). unfold concerns in invited.
      rewrite its_group in invited. now apply member_iff in invited.
    + intros whole low. rewrite whole in its_group.
      destruct (named_lane_exists strict (source := position) leaves its_group) as (u & real & invited & <-);
        [easy..|now apply Z.ones_spec_low|].
      destruct (member_awaited strict leaves real invited) as (i & value & waited).
      pose proof (kept _ _ _ waited) as its_promise. destruct (truthy value) eqn:yes; [|exact its_promise].
      apply not_true_iff_false in voted. destruct voted. rewrite (proj2 (Z.ltb_lt _ _) low). apply existsb_exists.
      eexists. split; [apply in_map, complete; exists i; exact waited|]. cbn [votes fst snd].
      now rewrite yes, Z.eqb_refl.
  - destruct (source_exists strict leaves (shuffle_bounded agreed strict early leaves) kind)
      as (u & real & invited & its_lane).
    destruct (member_awaited strict leaves real invited) as (i & value & waited).
    rewrite (answered value), <- its_source, <- its_lane; [exact (kept _ _ _ waited)|].
    apply in_map_iff. exists (u, value). split; [now rewrite <- its_lane|apply complete; now exists i].
Qed.
End Departure.

Theorem one_index_one_answer {i j : nat} {t u : thread} {m n : meeting} {source answer from other : Z} {q r : query Z} :
  occurs G i t (Leaves m source answer) -> occurs G j u (Leaves n from other) -> (i <= horizon)%nat ->
  (j <= horizon)%nat -> asks k o L t (state_at t i) = Some q -> asks k o L u (state_at u j) = Some r ->
  query_in q = query_in r -> is_tabled (query_in q) -> query_index q = query_index r -> answer = other.
Proof using All.
  intros t_leaves u_leaves i_early j_early t_asks u_asks same tabled same_index.
  destruct (departure_suits t_leaves t_asks) as (listed & promise & found & _ & its_group & its_source).
  destruct (departure_suits u_leaves u_asks) as (_ & _ & _ & _ & _ & its_from).
  destruct (own_call t_leaves i_early t_asks) as (a & mine & first & _).
  destruct (own_call u_leaves j_early u_asks) as (b & yours & second & same_past).
  assert (query_key q = query_key r /\ source = from /\ concerns t u m = true) as (same_key & <- & invites_u).
  { destruct (contest_settled first second)
      as (E & s & z & x & y & shown_s & shown_z & at_s & at_z & -> & -> & settled).
    unfold contest, is_tabled in *. cbn [map_query query_in query_key query_index query_source query_mask] in *.
    rewrite at_s, at_z, <- same, Nat.eqb_refl in settled. rewrite found in settled, tabled. destruct listed; [|easy].
    destruct (settled _ _ eq_refl (proj2 (holds_Equal _ _ _ _) same_index)) as [in_block alike%holds_All].
    rewrite !Forall_cons_iff, (holds_same_warp shown_s shown_z), !holds_Equal in alike.
    destruct alike as (? & ? & ? & named & _). do 2 (split; [congruence|]). unfold concerns. rewrite its_group.
    apply member_iff. do 2 (split; [assumption|]). apply bit_testbit; [apply lane_range|].
    now rewrite <- (lane_shown shown_z). }
  destruct (member_awaited strict t_leaves (occurs_launched u_leaves) invites_u) as (e & value & waited).
  destruct (awaited_calls t_leaves i_early t_asks waited) as (again & third & in_same & key_same).
  assert (e = b) as ->.
  { pose proof (keys_grow third second) as not_before. pose proof (keys_grow second third) as not_after.
    rewrite in_same, <- same in *. pose proof (stride_positive (query_in q)).
    specialize (not_before eq_refl tabled). specialize (not_after eq_refl tabled). lia. }
  destruct (occurs_unique (call_event second) (call_event third)) as [_ [= -> _]].
  destruct (awaited_joins t_leaves i_early waited) as (_ & _ & _ & invites_t & in_step).
  apply (same_answer strict t_leaves u_leaves (shuffle_bounded agreed strict i_early t_leaves) invites_u invites_t).
  now rewrite <- same_past.
Qed.

(** ** Draws *)

Lemma settled_cases {j : nat} {q : query Z} {result : Z} :
  settled_at k c o L G j = Some (q, result) ->
  exists t l, occurs G j t l /\ asks k o L t (state_at t j) = Some q /\
    match prophecy_at o (query_in q) with
    | Some (Answers _ _) => exists m source answer, l = Leaves m source answer /\ result = wrap U32 answer
    | Some (Tickets allocation at_byte ty _ _) =>
        exists a reply, l = Accesses a /\ is_draw_from allocation at_byte ty reply (query_given q) a /\
          result = wrap ty reply /\ 0 < size_of ty /\ is_shared k allocation = false /\ query_index q = query_key q
    | None => False
    end.
Proof using.
  unfold settled_at, settles. destruct (nth_error (events G) j) as [[t reply l]|] eqn:found; [|discriminate].
  cbn [label_of actor reply_of]. change (state_after k c L t (firstn j (events G))) with (state_at t j).
  destruct (asks k o L t (state_at t j)) as [asked|] eqn:asking; [|now destruct l]. intros settling.
  pose proof (step_suits _ _ _ _ (event_steps found) asking) as suiting. unfold suits in suiting.
  exists t, l. split; [now exists reply|].
  destruct l; try discriminate; injection settling as -> <-; (split; [exact asking|]);
    destruct prophecy_at as [[]|]; try contradiction.
  - destruct suiting as (? & -> & ?). now exists a, reply.
  - destruct suiting as (_ & _ & -> & ->). eauto.
Qed.

Section Draws.
Context {number : nat} {allocation at_byte : Z} {ty : type} {stride : positive} {supply : term}.
Hypothesis listed : prophecy_at o number = Some (Tickets allocation at_byte ty stride supply).

Let part (f : query Z -> Z -> Z) (j : nat) : Z :=
  match settled_at k c o L G j with Some (q, result) => f q result | None => 0 end.
Let draws (j : nat) : bool :=
  match settled_at k c o L G j with Some (q, _) => Nat.eqb (query_in q) number | None => false end.
Let start : Z := counter_start allocation at_byte ty.
Let most : Z := eval L (fun _ => 0) supply.

Lemma draw_calls {j : nat} {q : query Z} {result : Z} :
  settled_at k c o L G j = Some (q, result) -> query_in q = number -> (j <= horizon)%nat ->
  exists t a, calls j t (Accesses a) q.
Proof using listed.
  intros (t & l & happens & asking & suiting)%settled_cases same early. rewrite same, listed in suiting.
  destruct suiting as (a & _ & -> & _). now exists t, a.
Qed.

Lemma draw_duties {j : nat} {t : thread} {l : label} {q : query Z} :
  calls j t l q -> query_in q = number ->
  0 <= query_key q /\ 0 <= query_given q <= Zpos stride /\ (query_given q = 0 \/ query_key q + query_given q <= most) /\
  0 <= start /\ 0 <= most /\ Knowledge.has_type ty (start + most).
Proof using listed proved some.
  intros (E & a & r & _ & -> & done)%duties_done same. unfold duties in done.
  cbn [map_query query_in query_key query_given] in *. rewrite same, listed, !Forall_cons_iff, holds_All in done.
  rewrite !Forall_cons_iff, holds_Within, holds_Or, holds_Equal, !holds_AtMost, Knowledge.holds_Fits in done.
  rewrite eval_ceiling, !eval_of_launch in done. destruct done as (_ & ? & sized & ? & (? & ? & ? & _) & _).
  cbn [eval zero] in sized. repeat split; assumption || lia.
Qed.

Lemma keys_apart {i j : nat} {t u : thread} {l m : label} {q r : query Z} :
  calls i t l q -> calls j u m r -> query_in q = number -> query_in r = number -> (i < j)%nat ->
  query_key q + Zpos stride <= query_key r \/ query_key r + Zpos stride <= query_key q.
Proof using listed proved some links.
  intros first second in_q in_r earlier. destruct (same_thread_spec t u) as [<-|different].
  - pose proof (keys_grow first second) as grown. unfold is_tabled, stride_at in grown.
    rewrite in_q, in_r, listed in grown. auto.
  - destruct (contest_settled first second)
      as (E & a & b & x & y & shown_a & shown_b & at_a & at_b & -> & -> & settled).
    unfold contest in settled. cbn [map_query query_in query_key] in *.
    rewrite at_a, at_b, in_q, in_r, Nat.eqb_refl, listed in settled. specialize (settled _ _ eq_refl).
    rewrite holds_overlapping, holds_Not in settled. pose proof (holds_distinct_threads shown_a shown_b) as distinct.
    destruct (Z.le_gt_cases (eval L E (query_key x) + Zpos stride) (eval L E (query_key y))); [now left|right].
    apply Z.nlt_ge. intros close. destruct settled as [in_block same]; auto.
Qed.

Lemma writers_draw (j : nat) (i : Z) :
  (j < S horizon)%nat -> 0 <= i < size_of ty -> is_write k G j (counter_byte allocation at_byte i) -> draws j = true.
Proof using listed proved some.
  intros early inside (b & t & a & value & happens & (its_target & within & _) & storing & _).
  destruct (take_sample 0 0 t happens I ltac:(lia)) as (s & env & sampled).
  pose proof (first_shows sampled env env) as shown.
  pose proof (Forall_flat_map_in (Forall_flat_map_in (proj1 (proj2 each_part)) (in_copies sampled _))
                (proj2 (in_numbered_prophecies _ _ _) listed)) as goal.
  pose proof (shown_deed shown) as does. unfold stray_write in goal. cbn [fst snd] in goal.
  destruct (deed_of (renamed first_copy s)); try easy. destruct does as (<- & its_offset & <- & _ & _ & writes & _).
  cbn [counter_byte in_allocation byte] in *. rewrite writes, <- its_target, Z.eqb_refl in goal by congruence.
  destruct is_site_of eqn:own.
  - apply shown_query in shown. destruct happens as [reply found]. unfold draws, settled_at, settles, is_site_of in *.
    rewrite found. cbn [label_of actor]. change (state_after k c L t (firstn j (events G))) with (state_at t j).
    rewrite <- shown. now destruct (query_of (renamed first_copy s)).
  - destruct (never_unlinked shown shown _ (Forall_inv goal)). repeat constructor. apply holds_overlapping.
    cbn [eval]. lia.
Qed.

Lemma drawn_settled {j : nat} :
  is_drawn (S horizon) draws j -> exists q result t a,
    settled_at k c o L G j = Some (q, result) /\ query_in q = number /\ calls j t (Accesses a) q.
Proof using listed.
  unfold is_drawn, draws. intros [early same]. destruct settled_at as [[q result]|] eqn:settled; [|discriminate].
  apply Nat.eqb_eq in same. destruct (draw_calls settled same) as (t & a & calling); [lia|]. now exists q, result, t, a.
Qed.

Theorem draws_compatible {i j : nat} {q r : query Z} {result other : Z} :
  (i <= horizon)%nat -> (j <= horizon)%nat -> settled_at k c o L G i = Some (q, result) ->
  settled_at k c o L G j = Some (r, other) -> query_in q = number -> query_in r = number ->
  compatible o L i j q r result other.
Proof using listed proved some links.
  intros i_early j_early at_i at_j in_q in_r. unfold compatible. rewrite in_q, listed, eval_ceiling.
  change (compute _ _ at_byte 0 0) with start. fold most.
  destruct (draw_calls at_i in_q i_early) as (t & a & first), (draw_calls at_j in_r j_early) as (u & b & second).
  destruct (draw_duties first in_q) as (_ & sized_q & _ & ? & natural & typed).
  destruct (settled_cases at_i) as (_ & first_label & _ & _ & of_i), (settled_cases at_j)
    as (_ & second_label & _ & _ & of_j).
  rewrite in_q, listed in of_i. rewrite in_r, listed in of_j.
  destruct of_i as (_ & _ & _ & _ & _ & sized & global & ->), of_j as (_ & _ & _ & _ & _ & _ & _ & ->).
  set (key := part (fun q _ => query_key q)). set (amount := part (fun q _ => query_given q)).
  assert (in_supply : forall d, is_drawn (S horizon) draws d ->
            0 <= key d /\ 0 <= amount d /\ (amount d = 0 \/ key d + amount d <= most)).
  { intros d (x & ? & ? & ? & settled & same & calling)%drawn_settled. unfold key, amount, part. rewrite settled.
    pose proof (draw_duties calling same). tauto. }
  assert (apart : forall d e, is_drawn (S horizon) draws d -> is_drawn (S horizon) draws e -> (d < e)%nat ->
            key d + amount d <= key e \/ key e + amount e <= key d).
  { intros d e (x & ? & ? & ? & at_d & in_x & calls_d)%drawn_settled
      (y & ? & ? & ? & at_e & in_y & calls_e)%drawn_settled
      earlier.
    unfold key, amount, part. rewrite at_d, at_e. pose proof (keys_apart calls_d calls_e in_x in_y earlier).
    destruct (draw_duties calls_d in_x) as (_ & ? & _), (draw_duties calls_e in_y) as (_ & ? & _). lia. }
  assert (ticket : forall d x got, (d <= horizon)%nat -> settled_at k c o L G d = Some (x, got) ->
    query_in x = number ->
            got = start + total draws amount d).
  { intros d x got early settled same.
    replace got with (part (fun _ got => got) d) by (unfold part; now rewrite settled).
    apply (ticket_is_total allocation at_byte ty most (S horizon) draws key amount); try assumption.
    - intros e (y & ? & _ & _ & at_e & in_y & _)%drawn_settled. unfold amount, part. rewrite at_e.
      apply settled_cases in at_e as (v & l & happens & _ & suiting). rewrite in_y, listed in suiting.
      destruct suiting as (z & reply & -> & ? & ? & _). now exists v, z, reply.
    - exact writers_draw.
    - intros n within. apply (typed_below _ _ _ typed). fold start. lia.
    - split; [lia|]. unfold draws. rewrite settled. now apply Nat.eqb_eq. }
  assert (next : total draws amount (S i) = total draws amount i + query_given q).
  { cbn [total]. unfold draws at 2, amount at 2, part. now rewrite at_i, in_q, Nat.eqb_refl. }
  pose proof (fun d => total_in_supply most (S horizon) draws key amount in_supply apart natural (j := d)) as bounded.
  pose proof (bounded i ltac:(lia)). pose proof (bounded (S i) ltac:(lia)).
  rewrite (ticket i q result), (ticket j r other) by assumption.
  do 2 (split; [apply (typed_below _ _ _ typed); lia|]). do 3 (split; [lia|]). intros earlier.
  pose proof (keys_apart first second in_q in_r earlier).
  pose proof (total_grows most (S horizon) draws key amount in_supply (i := S i) (j := j) earlier ltac:(lia)). lia.
Qed.
End Draws.

Theorem results_compatible : compatible_below k c o L G (S horizon).
Proof using All.
  intros i j q r result other i_early%le_S_n j_early%le_S_n at_i at_j same.
  destruct (prophecy_at o (query_in q)) as [[tabled promise|]|] eqn:listed;
    [|now apply (draws_compatible listed)|]; unfold compatible; rewrite listed; [|exact I].
  destruct tabled; [|exact I]. apply settled_cases in at_i as (t & l & at_i & t_asks & of_i).
  apply settled_cases in at_j as (u & l' & at_j & u_asks & of_j). rewrite <- same in of_j. rewrite listed in of_i, of_j.
  destruct of_i as (m & source & answer & -> & ->), of_j as (n & from & got & -> & ->).
  split; [apply Knowledge.wrap_typed, Knowledge.wrap_has_type|]. intros same_index. f_equal.
  apply (one_index_one_answer at_i at_j i_early j_early t_asks u_asks same); [|exact same_index].
  unfold is_tabled. now rewrite listed.
Qed.

Theorem promises_are_kept {q : query Z} {result : Z} :
  settled_at k c o L G horizon = Some (q, result) -> is_as_promised o L q result.
Proof using All.
  intros (t & l & happens & asking & suiting)%settled_cases tabled promise listed. rewrite listed in suiting.
  destruct suiting as (m & source & answer & -> & ->). exact (answer_as_promised happens (le_n _) asking _ _ listed).
Qed.
End Foresight.
